/* Runs the recipe's `setup` lines in the image under assembly, and notes what each one wrote. */
#include "feature/setup/setup.h"

#include <string.h>

#include "base/interrupt.h"
#include "base/log.h"
#include "base/task.h"
#include "base/text.h"
#include "feature/twins/twins.h"
#include "fs/access.h"
#include "fs/manifest.h"
#include "sandbox/shell.h"
#include "sandbox/transcript.h"

enum { MAX_SHOWN_COMMAND = 60, TIMEOUT_S = 6 * 3600 };

#define MAX_KEPT_OUTPUT MIB

/* What shows that a file was written. Its inode and change time do not: other builds link to it,
 * and an overlay copies it. */
struct file_state {
    int64_t mtime_s, mtime_ns, size, mode, uid, gid, attribute_count;
};

struct last_write {
    struct file_state state;
    size_t line; /* 0: before any */
};

struct setup {
    struct arena *arena;
    const struct options *options;
    struct assembly *assembly;
    struct sandbox_spec spec;
    size_t line;            /* the number of the one that runs */
    struct map last_writes; /* by path */
    struct setup_result result;
};

static bool note_write(void *context, struct walk_item *item, struct error *err)
{
    struct setup *setup = context;
    struct last_write *last = map_get(&setup->last_writes, item->path);
    AUTO_ARENA struct arena *scratch = arena_new();
    struct entry entry;

    if (!manifest_describe(item, setup->assembly->owners, scratch, &entry, err))
        return false;

    struct file_state state = {
        entry.mtime, entry.mtime_ns, (int64_t)entry.size,        item->status.st_mode,
        entry.uid,   entry.gid,      (int64_t)entry.xattrs.count
    };
    if (!last) {
        last = ARENA_NEW(setup->arena, struct last_write);
        map_put(setup->arena, &setup->last_writes, arena_strdup(setup->arena, item->path), last);
    }
    if (memcmp(&last->state, &state, sizeof state) != 0)
        *last = (struct last_write){ state, setup->line };
    item->skip = (item->status.st_mode & 0500) != 0500;
    setup->result.needs_widening |= !access_is_wide((struct entries){ &entry, 1, 0 });
    setup->result.may_have_new_bytecode |=
        (item->skip && entry.type == ENTRY_DIR) ||
        (text_ends(item->name, ".pyc") && assembly_is_generated(setup->assembly, &item->status));
    return true;
}

static bool note_writes(void *context, struct error *err)
{
    struct setup *setup = context;

    return walk_tree(setup->assembly->root, ".", note_write, setup, err);
}

static bool mentions(struct span output, struct strings phrases)
{
    VEC_EACH (phrase, phrases)
        if (output.size > 0 && memmem(output.data, output.size, *phrase, strlen(*phrase)))
            return true;
    return false;
}

static bool mentions_network(struct span output)
{
    return mentions(output, STRINGS("ould not resolve", "Temporary failure", "unable to resolve",
                                    "Network is unreachable", "Name or service not known"));
}

static void report_failure(const struct setup *setup, const char *what,
                           const struct sandbox_result *result, const struct transcript *transcript,
                           struct error *err)
{
    if (result->outcome == SANDBOX_EXITED)
        error_format(err, ERR_SYSTEM, "%s failed with status %d", what, result->status);
    else
        error_format(err, ERR_SYSTEM, "%s was stopped after %.0f s", what, result->seconds);
    transcript_add_last_lines(transcript, err);
    if (mentions_network(buffer_span(&transcript->kept)))
        error_append(err, "Setup lines have no network. List packages under `packages`, a download "
                          "under `files`, and anything else in a stage with `network: true`.");
    if (setup->options->shell_on_failure)
        shell_open_after_failure(&setup->spec, what);
}

static bool run_line(struct setup *setup, const char *line, struct error *err)
{
    AUTO_TRANSCRIPT struct transcript transcript = {
        .label = arena_printf(setup->arena, "setup %zu", setup->line),
        .limit = MAX_KEPT_OUTPUT,
    };
    struct sandbox_spec spec = setup->spec;
    struct strings bash = STRINGS("/bin/bash", "-eo", "pipefail", "-c", line);
    struct strings sh = STRINGS("/bin/sh", "-ec", line);
    int length = (int)strcspn(line, "\n");
    const char *what = arena_printf(setup->arena, "setup line %zu (%.*s%s)", setup->line,
                                    length < MAX_SHOWN_COMMAND ? length : MAX_SHOWN_COMMAND, line,
                                    length > MAX_SHOWN_COMMAND ? "..." : "");
    struct sandbox_result result;

    spec.argv = tree_exists(setup->assembly->root, "/bin/bash") ? bash : sh;
    spec.output = transcript_sink(&transcript);
    log_info("Running %s", what);
    if (!sandbox_run(&spec, &result, err) || !interrupt_check(err))
        return false;
    transcript_finish(&transcript);
    log_debug("%s: %.2f s", what, result.seconds);
    if (!note_writes(setup, err))
        return false;

    if (result.outcome == SANDBOX_EXITED && result.status == 0)
        return true;
    report_failure(setup, what, &result, &transcript, err);
    return false;
}

static void prepare_sandbox(struct setup *setup)
{
    const struct assembly *assembly = setup->assembly;
    struct sandbox_spec *spec = &setup->spec;
    struct arena *arena = setup->arena;

    *spec = assembly_sandbox(assembly, arena);
    spec->io = SANDBOX_CAPTURE;
    spec->timeout_s = TIMEOUT_S;
    spec->reserves_addresses = assembly->format->reserves_in_setup;
    pairs_set(arena, &spec->env, "DEBIAN_FRONTEND", "noninteractive");
    VEC_EACH (variable, assembly->env)
        pairs_set(arena, &spec->env, variable->key, variable->value);
    if (setup->options->setup_time_zone)
        pairs_set(arena, &spec->env, "TZ", setup->options->setup_time_zone);
    pairs_set(arena, &spec->env, "SOURCE_DATE_EPOCH",
              arena_printf(arena, "%lld", (long long)assembly->epoch));
}

static struct span list_writes(const struct setup *setup, struct arena *arena)
{
    AUTO_BUFFER struct buffer text = { 0 };
    struct strings paths = map_keys(setup->arena, &setup->last_writes);

    VEC_EACH (path, paths) {
        const struct last_write *last = map_get(&setup->last_writes, *path);

        if (last->line && !text_has_control(*path))
            buffer_printf(&text, "%zu %s\n", last->line, *path);
    }
    return (struct span){ buffer_copy(&text, arena), text.size };
}

bool setup_run_lines(struct target *target, struct assembly *assembly, struct setup_result *out,
                     struct error *err)
{
    AUTO_ARENA struct arena *arena = arena_new();
    struct setup setup = { .arena = arena,
                           .options = &target->context->options,
                           .assembly = assembly };
    AUTO_TASK struct task noting = { 0 };
    const char *note;

    prepare_sandbox(&setup);
    if (!task_start(&noting, note_writes, &setup, err))
        return false;
    if (assembly->format->builds_with_all_twins &&
        !twins_prepare_steps(target, TWINS_FOR_IMAGE, &setup.spec, &note, err))
        return false;
    if (!task_finish(&noting, err))
        return false;
    VEC_EACH (line, assembly->recipe->setup) {
        setup.line++;
        if (!run_line(&setup, *line, err))
            return false;
    }
    *out = setup.result;
    out->writes = list_writes(&setup, assembly->arena);
    return true;
}
