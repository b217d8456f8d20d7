#include "job/assemble.h"

#include <time.h>

#include "base/log.h"
#include "base/variables.h"
#include "context/emulator.h"
#include "feature/abi/abi.h"
#include "feature/base/base.h"
#include "feature/compiler/compiler.h"
#include "feature/conda/conda.h"
#include "feature/python/python.h"
#include "feature/setup/setup.h"
#include "feature/system/system.h"
#include "feature/twins/twins.h"
#include "fs/access.h"
#include "fs/file.h"
#include "fs/path.h"
#include "image/environment.h"
#include "image/files.h"
#include "image/normalize.h"
#include "job/key.h"
#include "job/stages.h"
#include "pkg/bytecode.h"

static void assembly_release(struct assembly *assembly)
{
    tree_release(&assembly->root);
    arena_release(&assembly->arena);
}

#define ASSEMBLY(name) CLEANUP(assembly_release) struct assembly name = { .root = { -1 } }

static bool widen(struct assembly *assembly, struct error *err)
{
    return access_widen(assembly->root, assembly->arena, &assembly->widened, err);
}

static bool restore(struct assembly *assembly, struct error *err)
{
    return access_restore(assembly->root, &assembly->widened, err);
}

static bool prepare_commands(struct assembly *assembly, struct error *err)
{
    struct target *target = assembly->prepare_context;

    return emulator_prepare(target, &assembly->sandbox, err) &&
           twins_prepare_scripts(target, assembly, err);
}

/* Starts from `parent`, if there is one. With `share`, its files are linked and not copied. */
static bool begin(struct target *target, const char *path, const struct image *parent, bool share,
                  struct assembly *assembly, struct error *err)
{
    struct arena *arena = arena_new();
    const char *root_path = path_join(arena, path, "rootfs");

    *assembly = (struct assembly){
        .arena = arena,
        .recipe = target->recipe,
        .locked = target->locked,
        .format = image_format_get(target->lock->image_format),
        .fetcher = target->context->fetcher,
        .jobs = target->context->options.jobs,
        .reuses = !target->context->options.rebuild,
        .epoch = lock_epoch(target->locked),
        .root = TREE_NONE,
        .owners = owners_new(arena),
        .prepare_commands = prepare_commands,
        .prepare_context = target,
    };
    if (parent && parent->epoch > assembly->epoch)
        assembly->epoch = parent->epoch;
    if (!file_make_dirs(root_path, err) || !tree_open(root_path, &assembly->root, err) ||
        !store_scratch(target->context->store, arena, &assembly->scratch_path, err))
        return false;
    if (chmod(root_path, 0755) < 0)
        return error_errno(err, "set the mode of '%s'", root_path);
    if (parent && !image_clone(parent, assembly->root, assembly->owners, share, arena,
                               &assembly->widened, err))
        return false;
    if (!environment_read(assembly->root, arena, &assembly->env, err))
        return false;

    struct sandbox_spec *sandbox = &assembly->sandbox;
    *sandbox = (struct sandbox_spec){ .root = root_path,
                                      .owners = assembly->owners,
                                      .arch = target->recipe->arch };
    if (parent && share) {
        sandbox->shared_root = ARENA_NEW(arena, struct shared_root);
        *sandbox->shared_root =
            (struct shared_root){ true, assembly->owners,
                                  path_join(arena, assembly->scratch_path, "changes") };
    }
    pairs_set(arena, &sandbox->env, "PATH", "/usr/sbin:/usr/bin:/sbin:/bin");
    pairs_set(arena, &sandbox->env, "HOME", "/root");
    pairs_set(arena, &sandbox->env, "LC_ALL", "C.UTF-8");
    pairs_set(arena, &sandbox->env, "TZ", "UTC");
    pairs_set(arena, &sandbox->env, "PYTHONHASHSEED", "0");
    pairs_set(arena, &sandbox->env, "PERL_HASH_SEED", "0");
    if (assembly->format->pins_tex_dates)
        pairs_set(arena, &sandbox->env, "FORCE_SOURCE_DATE", "1");
    return true;
}

static bool write_format(const struct assembly *assembly, struct error *err)
{
    const char *text = arena_printf(assembly->arena, "%u\n", assembly->format->number);

    return !assembly->format->puts_usr_first ||
           tree_write(assembly->root, IMAGE_FORMAT_PATH, span_of(text), 0644, err);
}

static bool finish(struct assembly *assembly, const struct image *parent, const char *path,
                   struct error *err)
{
    struct image_origin origin = { fetcher_store(assembly->fetcher), assembly->jobs, parent };

    /* Only times after the epoch are replaced by it, so the clock's would stay in the image. */
    if (assembly->epoch > time(NULL))
        return error_set(err, ERR_SYSTEM,
                         "this host's clock is behind the date of the packages\n"
                         "Set the clock, then build again.");
    return environment_write(assembly->root, assembly->env, err) && write_format(assembly, err) &&
           restore(assembly, err) &&
           image_seal_shared(origin, path, assembly->owners, assembly->recipe->arch,
                             assembly->epoch, err) &&
           file_remove(assembly->scratch_path, err);
}

bool job_assemble_system(struct target *target, const char *path, struct error *err)
{
    struct lock_entries packages = lock_entries_of(target->locked, "system");
    bool has_base = target->recipe->base_image != NULL;
    ASSEMBLY(assembly);
    struct image base;

    if (has_base && !base_open_image(target->context, target->recipe, target->locked, &base, err))
        return false;
    if (!begin(target, path, has_base ? &base : NULL, packages.count == 0, &assembly, err))
        return false;
    if (packages.count == 0)
        return finish(&assembly, NULL, path, err);

    const struct ecosystem *ecosystem = ecosystem_find(packages.items[0].kind);
    if (!ecosystem)
        return error_set(err, ERR_RECIPE, "the lock has system packages of the unknown kind '%s'",
                         packages.items[0].kind);
    log_info("Installing %zu package%s for %s", packages.count, packages.count == 1 ? "" : "s",
             target->recipe->arch->name);
    return restore(&assembly, err) && ecosystem->install(&assembly, packages, err) &&
           widen(&assembly, err) && normalize_system(&assembly, ecosystem, err) &&
           finish(&assembly, NULL, path, err);
}

static bool run_setup(struct target *target, struct assembly *assembly, const char *path,
                      struct error *err)
{
    const struct ecosystem *ecosystem = ecosystem_detect(assembly->root);
    struct setup_result result;

    return restore(assembly, err) && setup_run_lines(target, assembly, &result, err) &&
           (!result.needs_widening || widen(assembly, err)) &&
           (!ecosystem || !ecosystem->tidy || ecosystem->tidy(assembly, err)) &&
           (!result.may_have_new_bytecode || bytecode_redo(assembly, err)) &&
           normalize_image(assembly, ecosystem, err) &&
           file_write(path_join(assembly->arena, path, "setup-writes"), result.writes, err);
}

bool job_assemble_image(struct target *target, const struct image *system, const char *path,
                        struct error *err)
{
    bool has_setup = target->recipe->setup.count > 0;
    ASSEMBLY(assembly);

    if (!begin(target, path, system, true, &assembly, err) || !prepare_commands(&assembly, err) ||
        !system_list_repositories(&assembly, err))
        return false;
    if (!conda_install_environments(&assembly, err) || !compiler_install(&assembly, err))
        return false;
    if (!stages_install(job_stages_into(target, STAGE_INTO_IMAGE), &assembly, err))
        return false;
    if (!abi_install(target, &assembly, err) || !files_install_interpreters(&assembly, err) ||
        !python_install(target, system, &assembly, err) || !files_install(&assembly, err))
        return false;
    if (!abi_cache_file_libraries(&assembly, err))
        return false;
    variables_apply(assembly.arena, &assembly.env, target->recipe->env);
    if (has_setup && !run_setup(target, &assembly, path, err))
        return false;
    if (!setup_prepare_container(&assembly, err) || !abi_fix(target, &assembly, err))
        return false;

    struct span recipe =
        span_of(recipe_image_text(target->recipe, assembly.format->keeps_run_bits, assembly.arena));
    struct span lock = span_of(job_image_lock_text(target, assembly.arena));
    return tree_write(assembly.root, IMAGE_RECIPE_PATH, recipe, 0644, err) &&
           tree_write(assembly.root, IMAGE_LOCK_PATH, lock, 0644, err) &&
           finish(&assembly, system, path, err);
}
