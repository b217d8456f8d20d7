/* Tries twins before they are trusted. Distributions configure their packages in many ways, and no
 * list of conditions could foresee them all. */
#include <stdlib.h>

#include "base/interrupt.h"
#include "base/log.h"
#include "base/text.h"
#include "feature/twins/layout.h"
#include "feature/twins/rules.h"
#include "feature/twins/stand_ins.h"
#include "format/deb822.h"
#include "fs/file.h"
#include "fs/path.h"

enum { TIMEOUT_S = 600, PROBE_SAME = 0, PROBE_DIFFERENT = 10, PROBE_UNTRIED = 11 };

static const char record_area[] = "twin-probes";

/* $0 is the program and $1 the probe. A twin that was not put to the test, as
 * in an image that preloads a library, says nothing about other images. */
static const char probe_script[] =
    "cd /tmp && : >log && : >a.c && : >b.F90 || exit 1\n"
    "native=$(unset CLOCHE_NO_ACCEL; export CLOCHE_TWIN_LOG=$PWD/log; eval \"$1\" 2>&1) ||\n"
    "    native=\"$native (failed)\"\n"
    "read -r how rest <log || exit 1\n"
    "[ \"$how\" = native ] || exit 11\n"
    "emulated=$(eval \"$1\" 2>&1) || exit 1\n"
    "[ \"$native\" != \"$emulated\" ] || exit 0\n"
    "printf '%s\\n' emulated: \"$emulated\" twin: \"$native\"; exit 10\n";

struct prober {
    struct target *target;
    const struct sandbox_spec *model;
    struct twin_folders folders;
};

static bool run(const struct prober *prober, struct stand_ins stand_ins, struct strings argv,
                const char *variable, int *out_status, struct error *err)
{
    AUTO_ARENA struct arena *arena = arena_new();
    AUTO_BUFFER struct buffer output = { 0 };
    struct sandbox_spec spec = {
        .root = prober->model->root,
        .arch = prober->model->arch,
        .emulator = prober->model->emulator,
        .emulator_is_debians = prober->model->emulator_is_debians,
        .cpu = prober->model->cpu,
        .argv = argv,
        .output = sink_to_buffer(&output),
        .timeout_s = TIMEOUT_S,
    };
    struct sandbox_result result;

    pairs_set(arena, &spec.env, "PATH", "/usr/bin:/bin");
    pairs_set(arena, &spec.env, "HOME", "/tmp");
    pairs_set(arena, &spec.env, variable, "1");
    stand_ins_install(stand_ins, prober->folders, DISPATCH_BY_KERNEL, &spec, arena);
    if (!store_scratch(prober->target->context->store, arena, &spec.changes_dir, err) ||
        !sandbox_run(&spec, &result, err) || !interrupt_check(err))
        return false;
    if (output.size)
        log_debug("the trial of %s's twin says:\n%s", stand_ins.items[0].path,
                  buffer_copy(&output, arena));
    *out_status = result.status;
    return file_remove(spec.changes_dir, err);
}

static bool find_dispatch(const struct prober *prober, struct stand_in first, enum dispatch *out,
                          struct error *err)
{
    int status = 0;

    if (!getenv("CLOCHE_TWIN_MOUNTS") &&
        !run(prober, (struct stand_ins){ &first, 1, 0 }, STRINGS(first.path, "--version"),
             TWINS_PING_VARIABLE, &status, err))
        return false;
    *out = status == TWINS_PING_STATUS ? DISPATCH_BY_KERNEL : DISPATCH_BY_MOUNT;
    return true;
}

/* The answer holds for any image that has this package and these twins. */
static struct digest probe_key(const struct prober *prober, const struct stand_in *program)
{
    AUTO_HASHER struct hasher *key = store_cache_hasher();

    hasher_add_field(key, program->twin);
    VEC_EACH (folder, prober->folders) {
        const struct lock_entry *package = lock_find_entry(folder->packages, program->package);

        if (package) {
            hasher_add_field(key, folder->source);
            hasher_add(key, &package->digest, sizeof package->digest);
        }
    }
    return hasher_digest(key);
}

/* Whether a twin gets its trial depends on the rest of the image: its plugins, and what it
 * preloads. Where this key misses a cause, a program only stays emulated. */
static struct digest untried_key(const struct prober *prober, struct digest key)
{
    AUTO_HASHER struct hasher *hasher = store_cache_hasher();
    AUTO_ARENA struct arena *arena = arena_new();
    const bool preloads = file_exists(path_join(arena, prober->model->root, "etc/ld.so.preload"));

    hasher_add(hasher, &key, sizeof key);
    hasher_add(hasher, &preloads, sizeof preloads);
    VEC_EACH (section, prober->target->locked->sections)
        VEC_EACH (entry, section->entries)
            hasher_add(hasher, &entry->digest, sizeof entry->digest);
    return hasher_digest(hasher);
}

/* `group` has the programs that one package has under one rule. The first is tried for all. */
static bool passes(const struct prober *prober, struct stand_ins group, struct stand_ins all,
                   bool *out, struct error *err)
{
    struct arena *arena = prober->target->arena;
    struct store *store = prober->target->context->store;
    const char *probe = deb822_get(table_rule(twins_rules(), group.items), "Probe", arena);
    struct digest key = probe_key(prober, group.items);
    const char *known = probe ? store_read_record(store, record_area, key, arena) : "same";
    int status;

    *out = text_equal(known, "same");
    if (known || store_read_record(store, record_area, untried_key(prober, key), arena))
        return true;
    VEC_EACH (each, all)
        if (rule_says(table_rule(twins_rules(), each), "Plugin", arena))
            VEC_PUSH(arena, &group, *each);
    if (!run(prober, group, STRINGS("/bin/sh", "-c", probe_script, group.items[0].path, probe),
             "CLOCHE_NO_ACCEL", &status, err))
        return false;
    *out = status == PROBE_SAME;
    if (status == PROBE_SAME || status == PROBE_DIFFERENT)
        store_write_record(store, record_area, key, *out ? "same" : "different");
    else if (status == PROBE_UNTRIED)
        store_write_record(store, record_area, untried_key(prober, key), "untried");
    return true;
}

static bool keep_passing(const struct prober *prober, struct stand_ins all, struct stand_ins *out,
                         struct error *err)
{
    struct arena *arena = prober->target->arena;
    struct map seen = { 0 };

    VEC_EACH (first, all) {
        struct stand_ins group = { 0 };
        bool is_same;

        if (!map_add(arena, &seen, arena_printf(arena, "%s %zu", first->package, first->rule)))
            continue;
        VEC_PUSH(arena, &group, *first);
        for (const struct stand_in *each = first + 1; each < all.items + all.count; each++)
            if (each->rule == first->rule && text_equal(each->package, first->package))
                VEC_PUSH(arena, &group, *each);
        if (!passes(prober, group, all, &is_same, err))
            return false;
        if (!is_same)
            log_debug("%s stays emulated: its twin did not pass the probe", first->path);
        for (size_t i = 0; is_same && i < group.count; i++)
            VEC_PUSH(arena, out, group.items[i]);
    }
    return true;
}

bool stand_ins_probe(struct target *target, const struct sandbox_spec *spec,
                     struct twin_folders folders, struct stand_ins *stand_ins,
                     enum dispatch *out_dispatch, struct error *err)
{
    struct prober prober = { target, spec, folders };
    struct stand_ins usable = { 0 };

    *out_dispatch = DISPATCH_BY_MOUNT;
    VEC_EACH (each, *stand_ins) {
        if (rule_says(table_rule(twins_rules(), each), "Plugin", target->arena))
            continue;
        if (!find_dispatch(&prober, *each, out_dispatch, err))
            return false;
        break;
    }
    /* A mount shows: a build that copies, reads or replaces the file would meet the dispatcher.
     * None does that to the compilers proper. */
    VEC_EACH (each, *stand_ins)
        if (*out_dispatch == DISPATCH_BY_KERNEL ||
            rule_says(table_rule(twins_rules(), each), "Core", target->arena))
            VEC_PUSH(target->arena, &usable, *each);
    *stand_ins = (struct stand_ins){ 0 };
    return keep_passing(&prober, usable, stand_ins, err);
}
