/* Gathers what the rules work on: ELF files, the loader, Pythons and the owners of files. */
#include "abi/survey.h"

#include <string.h>

#include "base/log.h"
#include "base/task.h"
#include "base/text.h"
#include "fs/path.h"
#include "pkg/ecosystem.h"

#define MAX_RECORD_SIZE (64 * MIB)

/* A system goes by its shell, which tells it from a second architecture's libraries. */
static const struct arch *detect_arch(struct catalog *catalog)
{
    const struct binary *shell = catalog_find(catalog, "/bin/sh");
    bool arm = catalog_find(catalog, glibc_loader_path(&arch_aarch64)) != NULL;
    bool intel = catalog_find(catalog, glibc_loader_path(&arch_x86_64)) != NULL;
    long balance = 0;

    if (arm != intel)
        return arm ? &arch_aarch64 : &arch_x86_64;
    if (shell && shell->elf.kind > ELF_KIND_FOREIGN)
        return binary_is_for(shell, &arch_aarch64) ? &arch_aarch64 : &arch_x86_64;
    VEC_EACH (binary, catalog->all)
        balance += binary_is_for(*binary, &arch_aarch64) - binary_is_for(*binary, &arch_x86_64);
    return balance >= 0 ? &arch_aarch64 : &arch_x86_64;
}

struct package_reading {
    struct survey *survey;
    struct arena *arena;
};

static bool read_system_packages(void *context, struct error *err)
{
    const struct package_reading *reading = context;
    struct survey *survey = reading->survey;
    struct tree root = survey->view.items[0].tree;
    const struct ecosystem *ecosystem = ecosystem_detect(root);

    if (!ecosystem)
        return true;
    survey->ecosystem = ecosystem->name;
    if (!ecosystem->map_files(root, reading->arena, &survey->system_packages, err))
        log_warn("findings will name no system packages: %s", err->text);
    return true;
}

bool survey_open(struct survey *survey, struct error *err)
{
    struct catalog *catalog = &survey->catalog;
    struct glibc *glibc = ARENA_NEW(survey->arena, struct glibc);
    struct package_reading reading = { survey, arena_child(survey->arena) };
    AUTO_TASK struct task packages = { 0 };

    *catalog = (struct catalog){ .arena = survey->arena,
                                 .view = survey->view,
                                 .direct_loads_only = survey->direct_loads_only };
    if (!task_start(&packages, read_system_packages, &reading, err) ||
        !catalog_scan(catalog, survey->jobs, err) ||
        !catalog_add(catalog, survey->later_files, survey->jobs, err) ||
        !task_finish(&packages, err))
        return false;
    if (!survey->arch)
        survey->arch = detect_arch(catalog);
    if (glibc_find(catalog, survey->arch, glibc_loader_path(survey->arch), glibc))
        survey->glibc = glibc;
    survey->pythons = python_find_all(catalog, survey->arch, pairs_get(survey->env, "PYTHONPATH"));
    VEC_EACH (record, catalog->records)
        if (text_ends(*record, ".json"))
            strings_add_unique(survey->arena, &survey->conda_prefixes,
                               path_dir(survey->arena, path_dir(survey->arena, *record)));
    return true;
}

const struct python *survey_python_of(const struct survey *survey, const char *path)
{
    VEC_EACH (python, survey->pythons)
        if (python_holds(python, path))
            return python;
    return NULL;
}

bool survey_is_packaged(const struct survey *survey, const char *path)
{
    VEC_EACH (prefix, survey->conda_prefixes)
        if (path_under(path, *prefix) && !strstr(path, "/site-packages/"))
            return true;
    return map_get(&survey->system_packages, path) != NULL;
}

struct loader survey_loader(struct survey *survey, struct arena *arena)
{
    return (struct loader){
        .arena = arena,
        .catalog = &survey->catalog,
        .glibc = survey->glibc,
        .options = { .env = survey->env },
    };
}

static void add_project_file(struct survey *survey, const char *base, const char *relative,
                             const char *package, bool from_conda, struct arena *scratch)
{
    const char *path = path_normalize(scratch, path_join(scratch, base, relative));
    const struct binary *binary = map_get(&survey->catalog.by_path, path);

    if (!binary || !binary->path)
        return;
    map_put(survey->arena, &survey->project_packages, binary->path, package);
    if (from_conda)
        map_add(survey->arena, &survey->conda_files, binary->path);
}

static void read_record(struct survey *survey, const char *path)
{
    AUTO_ARENA struct arena *scratch = arena_new();
    AUTO_JSON json_t *conda = NULL;
    struct span text = view_read(&survey->view, path, MAX_RECORD_SIZE, scratch);
    const char *folder = path_dir(scratch, path), *base = path_dir(scratch, folder);
    struct error ignored;

    if (text_ends(path, "/RECORD")) {
        const char *name = path_leaf(folder);
        struct strings lines = strings_split(scratch, text.data, "\r\n");

        name = arena_copy(survey->arena, name, strcspn(name, "-"));
        VEC_EACH (line, lines)
            add_project_file(survey, base, arena_copy(scratch, *line, strcspn(*line, ",")), name,
                             false, scratch);
    } else if (text.data && json_parse(text, &conda, &ignored)) {
        const char *name = arena_strdup(survey->arena, json_get_text(conda, "name"));
        const json_t *files = json_object_get(conda, "files");

        for (size_t i = 0; i < json_array_size(files); i++)
            if (json_is_string(json_array_get(files, i)))
                add_project_file(survey, base, json_string_value(json_array_get(files, i)), name,
                                 true, scratch);
    }
}

static void read_records(struct survey *survey)
{
    VEC_EACH (record, survey->catalog.records)
        read_record(survey, *record);
    survey->catalog.records.count = 0;
}

bool survey_is_from_conda(struct survey *survey, const char *path)
{
    read_records(survey);
    return map_get(&survey->conda_files, path) != NULL;
}

const char *survey_package_of(struct survey *survey, const char *path)
{
    const char *package = map_get(&survey->system_packages, path);

    if (package)
        return package;
    read_records(survey);
    return map_get(&survey->project_packages, path);
}

void survey_report(struct survey *survey, struct finding finding)
{
    if (finding.severity != SEVERITY_NONE && !finding.package)
        finding.package = survey_package_of(survey, finding.file);
    findings_add(survey->arena, &survey->findings, finding);
}
