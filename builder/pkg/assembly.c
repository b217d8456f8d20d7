#include "pkg/assembly.h"

#include "base/interrupt.h"
#include "base/log.h"
#include "base/text.h"

enum { SHOWN_BYTES = 2800, SHOWN_LINES = 25, TIMEOUT_S = 6 * 3600 };

#define MOST_OUTPUT (256 * MIB)

struct capture {
    struct buffer kept;
    size_t limit;
    struct buffer line; /* under -v, the part not yet logged */
};

static bool capture_output(void *context, const void *data, size_t size, struct error *err)
{
    struct capture *capture = context;
    const char *bytes = data;

    (void)err;
    buffer_add_tail(&capture->kept, data, size, capture->limit);
    for (size_t i = 0; log_get_level() == LOG_VERBOSE && i < size; i++) {
        if (bytes[i] != '\n')
            buffer_add_char(&capture->line, bytes[i]);
        if (bytes[i] == '\n' || capture->line.size > SHOWN_BYTES) {
            log_debug("  | %s", buffer_text(&capture->line));
            buffer_truncate(&capture->line, 0);
        }
    }
    return true;
}

static void add_last_lines(struct span output, struct error *err)
{
    AUTO_ARENA struct arena *arena = arena_new();
    size_t skipped = output.size > SHOWN_BYTES ? output.size - SHOWN_BYTES : 0;
    struct strings lines = strings_split(arena, output.data + skipped, "\r\n");

    for (size_t i = lines.count > SHOWN_LINES ? lines.count - SHOWN_LINES : 0; i < lines.count; i++)
        error_append(err, "  | %s", lines.items[i]);
}

bool assembly_run_in(struct assembly *assembly, const struct sandbox_spec *spec, const char *what,
                     struct span *out_output, struct error *err)
{
    AUTO_ARENA struct arena *arena = arena_new();
    struct capture capture = { .limit = out_output ? MOST_OUTPUT : SHOWN_BYTES };
    struct sandbox_spec run = *spec;
    struct sandbox_result result;

    run.env = pairs_copy(arena, spec->env);
    pairs_set(arena, &run.env, "SOURCE_DATE_EPOCH",
              arena_printf(arena, "%lld", (long long)assembly->epoch));
    run.io = SANDBOX_CAPTURE;
    run.output = (struct sink){ capture_output, &capture };
    if (!run.timeout_s)
        run.timeout_s = TIMEOUT_S;

    bool ran = sandbox_run(&run, &result, err);
    struct span output = { buffer_copy(&capture.kept, out_output ? assembly->arena : arena),
                           capture.kept.size };
    buffer_release(&capture.kept);
    buffer_release(&capture.line);
    if (out_output)
        *out_output = output;
    if (!ran || !interrupt_check(err))
        return false;
    log_debug("%s: %.2f s", what, result.seconds);
    if (result.outcome == SANDBOX_EXITED && result.status == 0)
        return true;
    if (result.outcome == SANDBOX_EXITED)
        error_format(err, ERR_SYSTEM, "%s failed with status %d", what, result.status);
    else
        error_format(err, ERR_SYSTEM, "%s was stopped after %.0f s", what, result.seconds);
    add_last_lines(output, err);
    return false;
}

bool assembly_run(struct assembly *assembly, const char *what, struct strings argv,
                  struct span *out_output, struct error *err)
{
    struct sandbox_spec spec = assembly->sandbox;

    spec.argv = argv;
    return assembly_run_in(assembly, &spec, what, out_output, err);
}

struct sandbox_spec assembly_sandbox(const struct assembly *assembly, struct arena *arena)
{
    struct sandbox_spec spec = assembly->sandbox;

    spec.env = pairs_copy(arena, spec.env);
    spec.mounts = (struct sandbox_mounts){ 0 };
    VEC_EACH (mount, assembly->sandbox.mounts)
        VEC_PUSH(arena, &spec.mounts, *mount);
    return spec;
}

bool assembly_is_generated(const struct assembly *assembly, const struct stat *status)
{
    return status->st_mtime + (status->st_mtim.tv_nsec > 0) > assembly->epoch;
}
