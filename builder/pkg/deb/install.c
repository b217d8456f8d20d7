#include "pkg/deb/install.h"

#include "base/log.h"
#include "pkg/deb/scripts.h"
#include "pkg/deb/unpack.h"
#include "pkg/inputs.h"

#define POLICY_PATH "/usr/sbin/policy-rc.d"

struct installation {
    struct assembly *assembly;
    /* On a base image packages may be upgrades, which only dpkg itself unpacks rightly. */
    bool on_base;
    struct staged_debs packages;
    struct deb_plan plan;
    struct deb_unpacker unpacker;
};

static bool read_package(void *context, size_t index, int fd, struct error *err)
{
    const struct installation *installation = context;
    struct staged_deb *package = installation->packages.items[index];
    AUTO_TREE struct tree scratch = TREE_NONE;
    AUTO_FD int copy = -1;

    if (!staged_deb_read(package, fd, err))
        return false;
    if (!installation->on_base)
        return true;
    lseek(fd, 0, SEEK_SET);
    return tree_open(installation->assembly->scratch_path, &scratch, err) &&
           tree_create(scratch, arena_printf(package->arena, "%s.deb", package->locked->name), 0644,
                       &copy, err) &&
           io_copy(fd, copy, err);
}

static bool stage_packages(struct installation *installation, struct lock_entries entries,
                           struct error *err)
{
    struct assembly *assembly = installation->assembly;
    struct arena *arena = assembly->arena;

    for (size_t i = 0; i < entries.count; i++) {
        struct staged_deb *package = ARENA_NEW(arena, struct staged_deb);

        package->arena = arena_child(arena);
        package->locked = &entries.items[i];
        package->label =
            arena_printf(arena, "%s %s", package->locked->name, package->locked->version);
        if (!installation->on_base)
            package->stage_path = arena_printf(arena, "%s/%zu", assembly->scratch_path, i);
        VEC_PUSH(arena, &installation->packages, package);
    }
    return inputs_fetch(assembly->fetcher, assembly->recipe, assembly->locked, entries,
                        assembly->jobs, read_package, installation, err);
}

/* When the newest package of the core was built. Adding a package then moves no other file's
 * time. */
static int64_t find_epoch(struct staged_debs packages)
{
    int64_t of_core = 0, of_all = 0;

    VEC_EACH (package, packages) {
        if ((*package)->built > of_all)
            of_all = (*package)->built;
        if ((*package)->is_core && (*package)->built > of_core)
            of_core = (*package)->built;
    }
    return of_core ? of_core : of_all;
}

static bool merge_usr(const struct assembly *assembly, struct error *err)
{
    struct strings names = STRINGS("bin", "lib", "sbin");

    if (assembly->recipe->arch == &arch_x86_64)
        strings_add(assembly->arena, &names, "lib64");
    VEC_EACH (name, names) {
        const char *target = arena_printf(assembly->arena, "usr/%s", *name);

        if (!tree_make_dirs(assembly->root, target, err) ||
            !tree_symlink(assembly->root, *name, target, err))
            return false;
    }
    return true;
}

static bool lay_foundation(struct installation *installation, struct error *err)
{
    struct assembly *assembly = installation->assembly;

    if (assembly->recipe->preset.merged_usr && !merge_usr(assembly, err))
        return false;
    VEC_EACH (package, installation->packages)
        if ((*package)->is_core && !deb_unpack_ahead(&installation->unpacker, *package, err))
            return false;
    if (!tree_exists(assembly->root, "/usr/bin/dpkg"))
        return error_set(err, ERR_RESOLVE,
                         "the locked packages have no dpkg to configure them\n"
                         "Keep the preset's repositories, or list one that has a base system.");
    return dpkg_create(assembly->root, err);
}

static bool unpack_natively(struct installation *installation, struct staged_debs packages,
                            struct error *err)
{
    struct assembly *assembly = installation->assembly;
    struct deb_unpacker *unpacker = &installation->unpacker;
    struct progress progress = { .label = "Unpacking", .total = packages.count };

    for (size_t i = 0; i < packages.count; i++) {
        struct staged_deb *package = packages.items[i];
        bool has_script = staged_deb_file(package, "preinst") != NULL;

        progress_show(&progress, i);
        if (has_script && !deb_run_preinst(assembly, &installation->plan, package, err))
            return false;
        if ((has_script || i == 0) &&
            !dpkg_read_rules(assembly->root, assembly->arena, &unpacker->rules, err))
            return false;
        if (!deb_unpack(unpacker, package, err))
            return false;
    }
    progress_end(&progress);
    return dpkg_activate_triggers(assembly->root, packages, err);
}

static size_t set_state(struct staged_debs packages, enum deb_state state)
{
    VEC_EACH (package, packages)
        (*package)->state = state;
    return packages.count;
}

/* Unpacks and configures in turns, as Pre-Depends demand. */
static bool install_in_waves(struct installation *installation, struct error *err)
{
    struct assembly *assembly = installation->assembly;
    size_t unpacked = 0;

    while (unpacked < installation->packages.count) {
        struct staged_debs wave = deb_plan_unpack_next(&installation->plan, assembly->arena);

        if (installation->on_base ? !deb_run_unpack(assembly, wave, err)
                                  : !unpack_natively(installation, wave, err))
            return false;
        unpacked += set_state(wave, DEB_UNPACKED);

        struct staged_debs ready = deb_plan_configure_next(&installation->plan, assembly->arena);
        if (ready.count == 0)
            continue;
        log_info("Configuring %zu package%s", ready.count, ready.count == 1 ? "" : "s");
        if (!deb_run_configure(assembly, ready, err))
            return false;
        set_state(ready, DEB_CONFIGURED);
    }
    return deb_run_pending(assembly, err);
}

bool deb_install(struct assembly *assembly, struct lock_entries entries, struct error *err)
{
    struct installation installation = { .assembly = assembly,
                                         .on_base = dpkg_detect(assembly->root),
                                         .unpacker = deb_unpacker_make(assembly) };

    if (entries.count == 0)
        return true;
    if (!stage_packages(&installation, entries, err))
        return false;
    installation.plan =
        deb_plan_make(installation.packages, !installation.on_base, assembly->arena);
    if (assembly->epoch == 0)
        assembly->epoch = find_epoch(installation.packages);
    if (!installation.on_base && !lay_foundation(&installation, err))
        return false;

    /* Status 101 tells scripts to start no service. */
    bool needs_policy = !tree_exists(assembly->root, POLICY_PATH);
    if (needs_policy &&
        !tree_write(assembly->root, POLICY_PATH, span_of("#!/bin/sh\nexit 101\n"), 0755, err))
        return false;
    return install_in_waves(&installation, err) &&
           (!needs_policy || tree_remove(assembly->root, POLICY_PATH, err));
}
