/* Mounted over a program of the image while install scripts run. It starts the program's twin if
 * these arguments give the same result on any architecture, and the program itself if not. */
#include <fcntl.h>
#include <stdio.h>
#include <string.h>

#include "base/text.h"
#include "fs/path.h"
#include "fs/walk.h"
#include "pkg/script_twins.h"
#include "sandbox/twin.h"

/* The first argument that is no option: the script, module or code that an interpreter runs. */
static const char *first_operand(struct strings argv)
{
    for (size_t i = 1; i < argv.count; i++)
        if (argv.items[i][0] != '-')
            return argv.items[i];
    return "";
}

/* The twin has no extension module beyond those of perl-base, and these need none. */
static bool suits_perl(struct strings argv)
{
    struct strings scripts =
        STRINGS("/usr/share/debconf/frontend", "/usr/bin/debconf", "/usr/bin/deb-systemd-helper",
                "/usr/sbin/addgroup", "/usr/sbin/adduser", "/usr/sbin/pam-auth-update",
                "/usr/sbin/update-rc.d");

    return strings_contain(scripts, first_operand(argv));
}

/* Compiling to bytecode, and the questions that py3compile asks on the way. */
static bool suits_python(struct strings argv)
{
    const char *operand = first_operand(argv);
    struct strings scripts = STRINGS("py_compile", "py_compile.py", "py3compile", "py3clean",
                                     "py3versions", "bytecode.py");
    struct strings questions =
        STRINGS("import imp; print(imp.get_tag())", "import imp; print(imp.get_magic())",
                "import sys; print(sys.implementation.cache_tag)",
                "import importlib.util; print(importlib.util.MAGIC_NUMBER)");

    return strings_contain(scripts, path_leaf(operand)) || strings_contain(questions, operand);
}

/* dpkg has its architecture built in, and spells package names by it. */
static bool suits_dpkg(struct strings argv)
{
    struct strings actions = STRINGS("--compare-versions", "--validate-version",
                                     "--validate-pkgname", "-L", "--listfiles");

    return argv.count > 1 && strings_contain(actions, argv.items[1]);
}

static bool suits_twin(const char *name, struct strings argv)
{
    if (text_equal(name, "perl"))
        return suits_perl(argv);
    if (text_starts(name, "python"))
        return suits_python(argv);
    return (!text_equal(name, "dpkg") && !text_equal(name, "dpkg-query")) || suits_dpkg(argv);
}

static void start_twin(const char *name, struct strings argv, struct arena *arena)
{
    const char *path = arena_printf(arena, "/usr/bin/%s", name);
    struct strings arguments = { 0 };

    if (access(arena_printf(arena, SCRIPT_TWINS_ROOT "%s", path), F_OK) < 0)
        path += strlen("/usr");
    strings_add(arena, &arguments, argv.items[0]);
    if (text_equal(name, "perl"))
        strings_add(arena, &arguments,
                    "-I" SCRIPT_TWINS_ROOT "/usr/lib/x86_64-linux-gnu/perl-base");
    strings_extend(arena, &arguments, (struct strings){ argv.items + 1, argv.count - 1, 0 });
    twin_exec(SCRIPT_TWINS_ROOT, path, arguments, arena);
}

int main(int argc, char **argv)
{
    AUTO_ARENA struct arena *arena = arena_new();
    struct strings arguments = { (const char **)argv, (size_t)argc, 0 };
    const char *self = walk_read_link(AT_FDCWD, "/proc/self/exe", arena);

    if (self && argc > 0) {
        if (suits_twin(path_leaf(self), arguments))
            start_twin(path_leaf(self), arguments, arena);
        execv(arena_printf(arena, SCRIPT_TWINS_IMAGE "%s", self), argv);
    }
    perror("cloche: start the program behind a twin's stub");
    return 126;
}
