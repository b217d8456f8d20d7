#include "pkg/script_twins.h"

#include <string.h>

#include "base/embedded.h"
#include "base/text.h"
#include "fs/file.h"
#include "fs/path.h"
#include "fs/place.h"

/* Left out on purpose: uname, arch, bash (HOSTTYPE) and ldconfig, which tell their architecture. */
static const struct pair programs_of[] = {
    { "coreutils", "basename cat chmod chown cp cut dirname head id install ln md5sum mkdir mktemp "
                   "mv readlink rm rmdir sort tail touch tr wc" },
    { "dash", "dash" },
    { "dpkg", "dpkg dpkg-divert dpkg-query update-alternatives" },
    { "findutils", "find xargs" },
    { "grep", "grep" },
    { "mawk", "mawk" },
    { "perl-base", "perl" },
    { "sed", "sed" },
};

struct strings script_twins_programs(const char *package, struct arena *arena)
{
    struct strings names = { 0 }, paths = { 0 };

    if (text_starts(package, "python3.") && text_ends(package, "-minimal"))
        strings_add(arena, &names, arena_copy(arena, package, strcspn(package, "-")));
    for (size_t i = 0; i < COUNT_OF(programs_of); i++)
        if (text_equal(programs_of[i].key, package))
            names = strings_split(arena, programs_of[i].value, " ");
    VEC_EACH (name, names)
        strings_add(arena, &paths, arena_printf(arena, "/usr/bin/%s", *name));
    return paths;
}

/* A copy of the stub with a program's time, which scripts pass on: update-alternatives gives it to
 * the links that it makes. */
static bool stub_dated(const struct assembly *assembly, int64_t mtime, struct arena *arena,
                       const char **out_path, struct error *err)
{
    const char *name = arena_printf(arena, "stub-%lld", (long long)mtime);
    AUTO_TREE struct tree scratch = TREE_NONE;

    *out_path = path_join(arena, assembly->scratch_path, name);
    return file_exists(*out_path) ||
           (tree_open(assembly->scratch_path, &scratch, err) &&
            tree_write(scratch, name, embedded_find("programs/script-stub")->content, 0755, err) &&
            place_set_time(scratch, name, mtime, err));
}

bool script_twins_mount(const struct assembly *assembly, struct sandbox_spec *spec,
                        struct arena *arena, struct error *err)
{
    if (!assembly->twins_path)
        return true;
    VEC_PUSH(arena, &spec->mounts, { .source = assembly->twins_path, .target = SCRIPT_TWINS_ROOT });
    VEC_PUSH(arena, &spec->mounts, { .source = spec->root, .target = SCRIPT_TWINS_IMAGE });
    VEC_EACH (program, assembly->twin_programs) {
        /* Where /usr is not merged, some are in /bin. */
        const char *path =
            tree_exists(assembly->root, *program) ? *program : text_after(*program, "/usr");
        const char *stub;
        struct stat status;

        if (!tree_lstat(assembly->root, path, &status) || !S_ISREG(status.st_mode))
            continue;
        if (!stub_dated(assembly, status.st_mtime, arena, &stub, err))
            return false;
        VEC_PUSH(arena, &spec->mounts, { .source = stub, .target = path });
    }
    return true;
}
