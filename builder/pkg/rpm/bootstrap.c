#include "pkg/rpm/bootstrap.h"

#include "base/map.h"
#include "base/pool.h"
#include "base/text.h"
#include "format/extract.h"
#include "fs/path.h"

struct selection {
    struct assembly *assembly;
    const struct rpm_staging *staging;
    VEC(const struct rpm_staged *) chosen;
};

static void add_provider(struct arena *arena, struct map *providers, const char *name,
                         const struct rpm_staged *staged)
{
    if (!map_get(providers, name))
        map_put(arena, providers, name, staged);
}

static struct map index_providers(const struct rpm_staging *staging, struct arena *arena)
{
    struct map providers = { 0 };

    for (size_t i = 0; i < staging->count; i++) {
        const struct rpm_staged *staged = &staging->items[i];
        const struct rpm_header *header = &staged->package.header;
        struct strings names = rpm_header_texts(header, RPM_TAG_PROVIDE_NAMES, arena);
        struct rpm_files files = rpm_header_files(header, arena);

        map_put(arena, &providers, staged->package.name, staged);
        VEC_EACH (name, names)
            add_provider(arena, &providers, *name, staged);
        VEC_EACH (file, files) {
            if (text_ends(file->dir, "bin/"))
                add_provider(arena, &providers, path_join(arena, file->dir, file->leaf), staged);
        }
    }
    return providers;
}

/* rpm and what it requires. Versions need no look, since the set is already consistent. */
static bool select_packages(struct selection *selection, struct arena *arena, struct error *err)
{
    struct map providers = index_providers(selection->staging, arena), seen = { 0 };
    struct strings wanted = { 0 };

    if (!map_get(&providers, "rpm"))
        return error_set(err, ERR_RECIPE,
                         "the image has no rpm to install its packages with\n"
                         "Add rpm to `packages`, and do not list it under `assume-installed`");
    strings_add(arena, &wanted, "rpm");
    for (size_t i = 0; i < wanted.count; i++) {
        const struct rpm_staged *staged = map_get(&providers, wanted.items[i]);

        if (!staged || !map_add(arena, &seen, staged->file))
            continue;
        VEC_PUSH(arena, &selection->chosen, staged);
        strings_extend(arena, &wanted,
                       rpm_header_texts(&staged->package.header, RPM_TAG_REQUIRE_NAMES, arena));
    }
    return true;
}

/* Packages ship paths under /bin and /lib64 and count on the links that `filesystem` makes. */
static bool make_root_links(struct tree root, const struct rpm_header *header, struct arena *arena,
                            struct error *err)
{
    struct rpm_files files = rpm_header_files(header, arena);

    VEC_EACH (file, files) {
        if (!text_equal(file->dir, "/") || !S_ISLNK(file->mode) ||
            !text_starts(file->link, "usr/") || tree_exists(root, file->leaf))
            continue;
        if (!tree_make_dirs(root, file->link, err) ||
            !tree_symlink(root, file->leaf, file->link, err))
            return false;
    }
    return true;
}

/* Only programs and what they load. A file in /etc would be mistaken for an administrator's, and a
 * folder in /var could take the place of a link that a scriptlet is to make. */
static bool is_program_path(const char *path)
{
    static const char *const folders[] = { "bin", "lib", "lib64", "libexec", "sbin" };
    const char *in_usr = text_after(path, "usr/");

    for (size_t i = 0; i < COUNT_OF(folders); i++) {
        const char *rest = path_under(in_usr ? in_usr : path, folders[i]);

        if (rest && *rest)
            return true;
    }
    return false;
}

static bool keep_programs(void *context, struct entry *entry, bool *out_skip, struct error *err)
{
    (void)context, (void)err;
    *out_skip = entry->type == ENTRY_DIR || !is_program_path(entry->path) ||
                (entry->type == ENTRY_HARDLINK && !is_program_path(entry->link));
    return true;
}

static bool unpack_package(void *context, size_t index, struct error *err)
{
    const struct selection *selection = context;
    const struct rpm_staged *staged = selection->chosen.items[index];
    struct extraction extraction = { .tree = selection->assembly->root, .filter = keep_programs };
    AUTO_FD int fd = -1;
    AUTO_READER struct reader *reader = NULL;

    if (!tree_open_file(selection->staging->folder, staged->file, &fd, NULL, err) ||
        !rpm_package_open_payload(&staged->package, fd, &reader, err) ||
        !extract_all(reader, &extraction, err))
        return error_wrap(err, "unpack %s %s", staged->package.name, staged->package.version);
    return true;
}

bool rpm_bootstrap(struct assembly *assembly, const struct rpm_staging *staging, struct error *err)
{
    AUTO_ARENA struct arena *arena = arena_new();
    struct selection selection = { .assembly = assembly, .staging = staging };

    if (!select_packages(&selection, arena, err))
        return false;
    for (size_t i = 0; i < staging->count; i++) {
        if (!make_root_links(assembly->root, &staging->items[i].package.header, arena, err))
            return false;
    }
    return pool_run(assembly->jobs, selection.chosen.count, unpack_package, &selection, err);
}
