#include "pkg/deb/scripts.h"

#include <string.h>

#include "base/text.h"
#include "pkg/bytecode.h"
#include "pkg/deb/database.h"
#include "pkg/script_twins.h"

#define CONTROL_DIR DPKG_DIR "/tmp.ci"
#define DEBS_DIR SANDBOX_PRIVATE "/debs"

static struct sandbox_spec script_sandbox(const struct assembly *assembly, struct arena *arena)
{
    struct sandbox_spec spec = assembly_sandbox(assembly, arena);

    pairs_set(arena, &spec.env, "DEBIAN_FRONTEND", "noninteractive");
    pairs_set(arena, &spec.env, "DEBCONF_NONINTERACTIVE_SEEN", "true");
    return spec;
}

/* The real one looks at process 1, which here is inside the image. libc6 would then signal it, and
 * sleep for a second. */
static bool mount_stand_ins(const struct assembly *assembly, struct sandbox_spec *spec,
                            struct arena *arena, struct error *err)
{
    static const char ischroot[] = "/usr/bin/ischroot";

    if (assembly->format->claims_chroot && tree_exists(assembly->root, ischroot))
        VEC_PUSH(arena, &spec->mounts,
                 { .content = span_of("#!/bin/sh\n"), .target = ischroot, .executable = true });
    return script_twins_mount(assembly, spec, arena, err);
}

bool deb_run_preinst(struct assembly *assembly, const struct deb_plan *plan,
                     const struct staged_deb *package, struct error *err)
{
    AUTO_ARENA struct arena *arena = arena_new();
    struct sandbox_spec spec = script_sandbox(assembly, arena);
    const struct staged_debs *dpkg = map_get(&plan->providers, "dpkg");
    const struct pair variables[] = {
        { "DPKG_ADMINDIR", DPKG_DIR },
        { "DPKG_ROOT", "" },
        { "DPKG_RUNNING_VERSION", dpkg ? dpkg->items[0]->locked->version : "" },
        { "DPKG_MAINTSCRIPT_NAME", "preinst" },
        { "DPKG_MAINTSCRIPT_PACKAGE", package->locked->name },
        { "DPKG_MAINTSCRIPT_PACKAGE_REFCOUNT", "1" },
        { "DPKG_MAINTSCRIPT_ARCH", staged_deb_field(package, "Architecture") },
        { "DPKG_MAINTSCRIPT_DEBUG", "0" },
    };

    for (size_t i = 0; i < COUNT_OF(variables); i++)
        pairs_set(arena, &spec.env, variables[i].key, variables[i].value);
    spec.argv = STRINGS(CONTROL_DIR "/preinst", "install");
    /* debconf looks for the package's templates beside the script. */
    return mount_stand_ins(assembly, &spec, arena, err) &&
           dpkg_write_control_files(assembly->root, package, CONTROL_DIR "/", err) &&
           assembly_run_in(assembly, &spec,
                           arena_printf(arena, "the preinst of %s", package->label), NULL, err) &&
           tree_remove(assembly->root, CONTROL_DIR, err);
}

static void name_failed_package(const char *output, struct error *err)
{
    static const char *const markers[] = { "dpkg: error processing package ",
                                           "dpkg: error processing archive " DEBS_DIR "/" };

    for (size_t i = 0; output && i < COUNT_OF(markers); i++) {
        const char *found = strstr(output, markers[i]);

        if (found) {
            const char *name = found + strlen(markers[i]);

            error_prepend(err, "install %.*s", (int)strcspn(name, " \n"), name);
            return;
        }
    }
}

static bool run_dpkg(struct assembly *assembly, struct strings arguments, bool force,
                     struct arena *arena, struct error *err)
{
    struct sandbox_spec spec = script_sandbox(assembly, arena);
    struct span output = { 0 };

    spec.argv = (struct strings){ 0 };
    strings_extend(arena, &spec.argv,
                   STRINGS("dpkg", "--force-unsafe-io", "--force-confold", "--abort-after=1"));
    if (force || assembly->recipe->assume_installed.count)
        strings_add(arena, &spec.argv, "--force-depends");
    strings_extend(arena, &spec.argv, arguments);
    if (strings_contain(arguments, "--unpack")) {
        /* Nothing is mounted over the image's files, which dpkg may have to replace. */
        VEC_PUSH(arena, &spec.mounts, { .source = assembly->scratch_path, .target = DEBS_DIR });
    } else if (!mount_stand_ins(assembly, &spec, arena, err) ||
               !bytecode_defer(assembly, &spec, arena, err)) {
        return false;
    }
    if (assembly_run_in(assembly, &spec, "dpkg", &output, err))
        return true;
    name_failed_package(output.data, err);
    return false;
}

bool deb_run_unpack(struct assembly *assembly, struct staged_debs packages, struct error *err)
{
    AUTO_ARENA struct arena *arena = arena_new();
    struct strings arguments = STRINGS("--no-triggers", "--auto-deconfigure", "--unpack");

    VEC_EACH (package, packages)
        strings_add(arena, &arguments,
                    arena_printf(arena, DEBS_DIR "/%s.deb", (*package)->locked->name));
    return run_dpkg(assembly, arguments, true, arena, err);
}

bool deb_run_configure(struct assembly *assembly, struct staged_debs packages, struct error *err)
{
    AUTO_ARENA struct arena *arena = arena_new();
    struct strings arguments = STRINGS("--no-triggers", "--configure");

    VEC_EACH (package, packages)
        strings_add(arena, &arguments, (*package)->spec);
    /* Forced, because the plan goes by names, and of two providers may wait for the wrong one. */
    return run_dpkg(assembly, arguments, true, arena, err);
}

bool deb_run_pending(struct assembly *assembly, struct error *err)
{
    AUTO_ARENA struct arena *arena = arena_new();

    return run_dpkg(assembly, STRINGS("--configure", "--pending"), false, arena, err);
}
