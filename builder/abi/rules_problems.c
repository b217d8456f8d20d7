/* Puts the loader's problems into words, and judges how sure each is. */
#include <string.h>

#include "abi/advice.h"
#include "abi/rules.h"
#include "base/text.h"
#include "fs/path.h"

enum { SHOWN_SYMBOLS = 4, MOST_UNPROVIDED = 64 };

struct verdict {
    struct survey *survey;
    struct arena *arena;
    const struct loader *loader;
    const struct trial *trial;
    const struct problem *problem;
    bool exact;
    bool packaged; /* both the file and what was opened */
    bool in_site;  /* what was opened lies in a Python's folders */
    struct finding finding;
};

/* A system package that lists the library shows that the file was removed after installing. */
static bool was_installed(const struct verdict *verdict, const char *name)
{
    const struct survey *survey = verdict->survey;

    VEC_EACH (dir, verdict->loader->glibc->default_dirs)
        if (map_get(&survey->system_packages, path_join(verdict->arena, *dir, name)))
            return true;
    return false;
}

static enum severity missing_severity(const struct verdict *verdict, const char *name)
{
    if (verdict->exact)
        return SEVERITY_ERROR;
    if (advice_is_driver(name))
        return SEVERITY_NOTE;
    if (verdict->packaged)
        return was_installed(verdict, name) ? SEVERITY_ERROR : SEVERITY_WARNING;
    /* Slim Python images keep _tkinter and drop Tk. */
    if (verdict->in_site &&
        (advice_is_optional(name) || strstr(verdict->trial->subject->path, "/lib-dynload/")))
        return SEVERITY_WARNING;
    /* Wheels carry plugins and tools for MPI, InfiniBand and the like, which few use. */
    if (verdict->in_site && verdict->trial->kind != TRIAL_MODULE &&
        !advice_package_with(name, NULL))
        return SEVERITY_WARNING;
    return SEVERITY_ERROR;
}

static enum severity stray_severity(const struct verdict *verdict, const struct binary *found)
{
    const struct python *python = verdict->trial->python;

    if (verdict->trial->kind == TRIAL_LIBRARY)
        return verdict->packaged || verdict->in_site ? SEVERITY_NONE : SEVERITY_WARNING;
    /* torchvision finds libtorch because torch is imported first. */
    if (verdict->packaged || (python && python_holds(python, found->path)))
        return SEVERITY_NOTE;
    return verdict->in_site && !python ? SEVERITY_WARNING : SEVERITY_ERROR;
}

static void describe_missing(struct verdict *verdict)
{
    struct arena *arena = verdict->arena;
    struct finding *finding = &verdict->finding;
    const char *name = verdict->problem->name;
    const struct binary *elsewhere = NULL;
    struct binaries named = catalog_named(&verdict->survey->catalog, name);

    if (verdict->problem->kind == PROBLEM_STRAY)
        elsewhere = verdict->problem->other;
    VEC_EACH (binary, named)
        if (!elsewhere && binary_is_for(*binary, verdict->loader->glibc->arch))
            elsewhere = *binary;
    finding->rule = "missing-library";
    finding->severity = elsewhere && verdict->problem->kind == PROBLEM_STRAY
                            ? stray_severity(verdict, elsewhere)
                            : missing_severity(verdict, name);
    finding->cause =
        arena_printf(arena, "%s is %s", name, elsewhere ? "off the search path" : "missing");
    finding->message =
        arena_printf(arena, "%s: cannot open shared object file: No such file or directory.", name);
    finding->fix = advice_for_missing(arena, name, verdict->survey->ecosystem);
    if (elsewhere) {
        finding->message = arena_printf(arena,
                                        "%s is in %s, where the loader does not look. It is found "
                                        "only if the program has opened it before.",
                                        name, path_dir(arena, elsewhere->path));
        finding->fix = arena_printf(arena, "Add `env: {LD_LIBRARY_PATH: %s}`, or link with -rpath.",
                                    path_dir(arena, elsewhere->path));
    }
}

static void describe_unusable(struct verdict *verdict)
{
    struct arena *arena = verdict->arena;
    struct finding *finding = &verdict->finding;
    const struct problem *problem = verdict->problem;
    const char *machine = elf_machine_name(&problem->other->elf);
    bool foreign = problem->kind == PROBLEM_WRONG_ARCH;

    finding->rule = foreign ? "wrong-arch" : "missing-library";
    finding->cause = arena_printf(arena, "%s cannot be loaded", problem->other->path);
    finding->message =
        foreign ? arena_printf(arena, "The only %s is built for %s. The loader reports it missing.",
                               path_leaf(problem->name), machine ? machine : "another machine")
                : arena_printf(arena, "The loader finds %s, but %s.", problem->other->path,
                               problem->name);
    finding->fix = arena_printf(arena, "Replace it with a whole library for %s.",
                                verdict->loader->glibc->arch->name);
}

static bool is_newer(const char *version, const char *than)
{
    const char *a = strrchr(version, '_'), *b = strrchr(than, '_');

    /* 3.4.x of GLIBCXX outranks 1.3.x of CXXABI, and says more exactly what is needed. */
    return a && b && version_compare(a + 1, b + 1) > 0;
}

/* A copy in the way is not cured by adding another. */
static const char *advise_version(const struct verdict *verdict, const struct binary *provider,
                                  const char *version)
{
    struct binaries copies = catalog_named(&verdict->survey->catalog, binary_name(provider));
    const char *advice = advice_for_version(verdict->arena, verdict->loader->glibc->arch, version);

    VEC_EACH (copy, copies)
        if (!text_starts(version, "GLIBC_") && binary_is_for(*copy, verdict->loader->glibc->arch) &&
            elf_defines_version(&(*copy)->elf, version))
            return arena_printf(verdict->arena,
                                "%s\nOr make %s, which has it, the first to be found.", advice,
                                (*copy)->path);
    return advice;
}

static void describe_version(struct verdict *verdict, const struct binary *provider,
                             struct strings versions, const char *detail)
{
    struct finding *finding = &verdict->finding;
    const char *newest = versions.items[0];

    VEC_EACH (version, versions)
        if (is_newer(*version, newest))
            newest = *version;
    finding->rule = "symbol-version";
    finding->cause = arena_printf(verdict->arena, "%s lacks %s", provider->path, newest);
    finding->message = detail;
    finding->fix = advise_version(verdict, provider, newest);
}

static void describe_versions(struct verdict *verdict)
{
    const struct problem *problem = verdict->problem;
    const char *first =
        arena_printf(verdict->arena, "%s: version `%s' not found (required by %s).",
                     problem->other->path, problem->names.items[0], verdict->finding.file);
    struct strings others = { problem->names.items + 1, problem->names.count - 1, 0 };

    describe_version(verdict, problem->other, problem->names,
                     others.count ? arena_printf(verdict->arena, "%s It also needs %s.", first,
                                                 strings_join(verdict->arena, others, ", "))
                                  : first);
}

static bool could_provide(const struct verdict *verdict, const struct binary *binary,
                          const struct elf_symbol *symbol)
{
    const struct python *python = verdict->trial->python;

    if (!binary || !elf_lookup(&binary->elf, symbol, NULL) ||
        !binary_is_for(binary, verdict->loader->glibc->arch) ||
        map_get(&verdict->loader->by_name, binary_name(binary)))
        return false;
    if (python && python_is_api_symbol(symbol->name))
        return false;
    return verdict->trial->kind == TRIAL_LIBRARY ||
           (verdict->trial->kind == TRIAL_MODULE && python_holds(python, binary->path));
}

/* A plugin takes symbols from its host, and a module from what was opened with RTLD_GLOBAL. */
static struct symbols drop_provided(const struct verdict *verdict, const struct binary **provider)
{
    struct symbols left = { 0 };

    VEC_EACH (symbol, verdict->problem->symbols) {
        bool provided = could_provide(verdict, *provider, *symbol);

        VEC_EACH (binary, verdict->survey->catalog.all) {
            if (provided || left.count >= MOST_UNPROVIDED)
                break;
            provided = could_provide(verdict, *binary, *symbol);
            if (provided)
                *provider = *binary;
        }
        if (!provided)
            VEC_PUSH(verdict->arena, &left, *symbol);
    }
    return left;
}

static const char *list_symbols(struct arena *arena, struct symbols symbols)
{
    struct strings names = { 0 };

    /* The first is the one that the loader names, and _Py_ZeroStruct the one that people know. */
    VEC_EACH (symbol, symbols)
        if (names.count < SHOWN_SYMBOLS || text_equal((*symbol)->name, "_Py_ZeroStruct"))
            strings_add(arena, &names, (*symbol)->name);

    const char *list = strings_join(arena, names, ", ");
    return names.count == symbols.count
               ? list
               : arena_printf(arena, "%s and %zu more", list, symbols.count - names.count);
}

static void describe_unlinked(struct verdict *verdict, const struct binary *provider)
{
    struct finding *finding = &verdict->finding;
    bool expected = verdict->in_site || provider->elf.kind == ELF_KIND_PROGRAM;

    finding->severity = expected ? SEVERITY_NOTE : SEVERITY_WARNING;
    finding->cause = arena_printf(verdict->arena, "needs %s without being linked to it",
                                  path_leaf(provider->path));
    finding->message = arena_printf(verdict->arena,
                                    "undefined symbol: %s. It loads only after %s has made that "
                                    "symbol global.",
                                    verdict->problem->symbols.items[0]->name, provider->path);
    finding->fix = "Open that file first with RTLD_GLOBAL, or link to it.";
}

static void describe_symbols(struct verdict *verdict)
{
    struct arena *arena = verdict->arena;
    struct finding *finding = &verdict->finding;
    const struct elf_file *elf = &verdict->problem->module->binary->elf;
    const struct python *python = verdict->trial->python;
    const struct binary *provider = NULL;
    bool late = verdict->problem->kind == PROBLEM_LATE_SYMBOLS;

    finding->rule = "undefined-symbol";
    /* libthread_db takes its symbols from a debugger, which a tree need not have. */
    if ((verdict->packaged && (late || verdict->trial->kind == TRIAL_LIBRARY)) ||
        (!verdict->exact && text_equal(elf->soname, "libthread_db.so.1"))) {
        finding->severity = SEVERITY_NONE;
        return;
    }

    struct symbols symbols = drop_provided(verdict, &provider);
    if (symbols.count == 0) {
        if (provider)
            describe_unlinked(verdict, provider);
        return;
    }

    const char *name = symbols.items[0]->name;
    const struct elf_version *version = elf_symbol_version(elf, symbols.items[0]);
    const struct module *library =
        version && version->file ? map_get(&verdict->loader->by_name, version->file) : NULL;
    finding->cause = arena_printf(arena, "nothing defines %s", name);
    finding->message = arena_printf(arena, "undefined symbol: %s.%s", list_symbols(arena, symbols),
                                    late ? " The program stops when it first calls one." : "");
    finding->fix = advice_for_symbol(name);
    if (late ||
        (verdict->in_site && verdict->trial->kind == TRIAL_LIBRARY && !advice_is_dual_abi(name)))
        finding->severity = SEVERITY_WARNING;
    if (library) {
        describe_version(verdict, library->binary, STRINGS(version->name),
                         arena_printf(arena, "symbol %s, version %s, is not defined in %s.", name,
                                      version->name, library->binary->path));
    } else if (python_is_api_symbol(name) && python) {
        finding->rule = "python-abi";
        finding->cause = arena_printf(arena, "built for a Python other than %s", python->version);
        finding->fix = ADVICE_OTHER_PYTHON;
    } else if (python_is_api_symbol(name) && !verdict->exact) {
        finding->severity = SEVERITY_NOTE;
        finding->fix = "The tree has no Python. Add one with `python: {}`.";
    }
}

static void describe_static_tls(struct verdict *verdict)
{
    const struct tls_pool *pool = &verdict->loader->pool;
    const struct elf_segment *block = &verdict->problem->module->binary->elf.tls;
    struct finding *finding = &verdict->finding;

    finding->rule = "static-tls";
    finding->cause = "static TLS runs out";
    finding->message = arena_printf(
        verdict->arena,
        "%s: cannot allocate memory in static TLS block. It needs %ju bytes aligned to %ju, and "
        "%ju bytes aligned to at most %ju are left.",
        finding->file, (uintmax_t)block->memory_size, (uintmax_t)block->align,
        (uintmax_t)(pool->size - pool->used), (uintmax_t)pool->align);
    finding->fix =
        arena_printf(verdict->arena, "Preload it: `abi: {static-tls: [%s]}`.", finding->file);
    /* Without a stated order, the static TLS rule looks at every order. */
    if (!verdict->exact)
        finding->severity = SEVERITY_NONE;
}

static void describe_plainly(struct verdict *verdict)
{
    struct finding *finding = &verdict->finding;

    if (verdict->problem->kind == PROBLEM_PAGE_SIZE) {
        finding->rule = "page-size";
        finding->cause = "laid out for smaller pages";
        finding->message = "ELF load command address/offset or alignment not page-aligned.";
        finding->fix = ADVICE_PAGE_SIZE;
    } else if (verdict->problem->kind == PROBLEM_EXECUTABLE_STACK) {
        finding->rule = "known-bad";
        finding->cause = "asks for an executable stack";
        finding->message = "cannot enable executable stack as shared object requires. From 2.41 "
                           "on, glibc refuses that to a library that is opened after startup.";
        finding->fix = ADVICE_EXECUTABLE_STACK;
        if (verdict->trial->kind == TRIAL_LIBRARY)
            finding->severity = verdict->packaged ? SEVERITY_NONE : SEVERITY_WARNING;
    } else {
        finding->rule = "missing-library";
        finding->severity = SEVERITY_WARNING;
        finding->cause = "a preload cannot be loaded";
        finding->message = "The loader ignores it, with a complaint from every program.";
        finding->fix = "Give LD_PRELOAD the library's absolute path.";
    }
}

static void describe(struct verdict *verdict)
{
    switch (verdict->problem->kind) {
    case PROBLEM_MISSING:
    case PROBLEM_STRAY:
        describe_missing(verdict);
        break;
    case PROBLEM_WRONG_ARCH:
    case PROBLEM_UNLOADABLE:
        describe_unusable(verdict);
        break;
    case PROBLEM_VERSION:
        describe_versions(verdict);
        break;
    case PROBLEM_SYMBOLS:
    case PROBLEM_LATE_SYMBOLS:
        describe_symbols(verdict);
        break;
    case PROBLEM_STATIC_TLS:
        describe_static_tls(verdict);
        break;
    default:
        describe_plainly(verdict);
    }
}

void rules_report_problems(struct survey *survey, const struct loader *loader,
                           const struct trial *trial)
{
    bool guessed = false;

    VEC_EACH (problem, loader->problems) {
        struct verdict verdict = { survey, survey->arena, loader,
                                   trial,  problem,       .exact = trial->kind == TRIAL_EXACT };

        verdict.finding = (struct finding){
            .severity = SEVERITY_ERROR,
            .file = arena_strdup(survey->arena, problem_file(problem)),
        };
        if (verdict.exact) {
            verdict.finding.program = loader->program ? loader->program->binary->path : NULL;
            verdict.finding.order = trial->order;
        } else {
            verdict.in_site = survey_python_of(survey, trial->subject->path) != NULL;
            verdict.packaged = survey_is_packaged(survey, verdict.finding.file) &&
                               survey_is_packaged(survey, trial->subject->path);
        }
        describe(&verdict);
        /* What follows from a library that only stood in may not happen with the right one. */
        if (guessed && problem->kind > PROBLEM_PAGE_SIZE && problem_is_fatal(problem) &&
            verdict.finding.severity == SEVERITY_ERROR && trial->kind != TRIAL_MODULE)
            verdict.finding.severity = verdict.packaged ? SEVERITY_NONE : SEVERITY_WARNING;
        guessed |= problem->kind == PROBLEM_STRAY;
        survey_report(survey, verdict.finding);
    }
}
