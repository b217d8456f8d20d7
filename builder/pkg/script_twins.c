#include "pkg/script_twins.h"

#include <string.h>

#include "base/embedded.h"
#include "base/text.h"

/* Left out on purpose: uname, arch, bash (HOSTTYPE) and ldconfig, which tell their architecture. */
static const struct pair programs_of[] = {
    { "coreutils", "basename cat chmod chown cp cut dirname head id install ln md5sum mkdir mktemp "
                   "mv readlink rm rmdir sort tail touch tr wc" },
    { "dash", "dash" },
    { "dpkg", "dpkg dpkg-query update-alternatives" },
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

void script_twins_mount(const struct assembly *assembly, struct sandbox_spec *spec,
                        struct arena *arena)
{
    struct span stub = embedded_find("programs/script-stub")->content;

    if (!assembly->twins_path)
        return;
    VEC_PUSH(arena, &spec->mounts, { .source = assembly->twins_path, .target = SCRIPT_TWINS_ROOT });
    VEC_PUSH(arena, &spec->mounts, { .source = spec->root, .target = SCRIPT_TWINS_IMAGE });
    VEC_EACH (program, assembly->twin_programs) {
        /* Where /usr is not merged, some are in /bin. */
        const char *path =
            tree_exists(assembly->root, *program) ? *program : text_after(*program, "/usr");
        struct stat status;

        if (tree_lstat(assembly->root, path, &status) && S_ISREG(status.st_mode))
            VEC_PUSH(arena, &spec->mounts, { .content = stub, .target = path, .executable = true });
    }
}
