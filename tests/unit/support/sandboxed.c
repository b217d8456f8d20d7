#include "support/sandboxed.h"

#include <sys/prctl.h>

#include "fs/file.h"

struct sandbox_spec sandboxed_spec(const struct scratch *scratch)
{
    static const char *const folders[] = { "/usr", "/bin", "/lib", "/lib64" };
    struct sandbox_spec spec = { .root = scratch->root_path,
                                 .arch = arch_host(),
                                 .timeout_s = 120 };
    struct arena *arena = scratch->arena;

    /* qemu gives its guests neither seccomp nor namespaces. */
    if (prctl(PR_GET_SECCOMP) < 0)
        skip();
    for (size_t i = 0; i < COUNT_OF(folders); i++)
        if (file_is_dir(folders[i]))
            VEC_PUSH(arena, &spec.mounts, { .source = folders[i], .target = folders[i] });
    VEC_PUSH(arena, &spec.mounts,
             { .source = "build/tools/probe", .target = SANDBOX_PRIVATE "/probe" });
    pairs_set(arena, &spec.env, "PATH", SANDBOX_PRIVATE ":/usr/bin:/usr/sbin:/bin");
    return spec;
}

bool sandboxed_try(const struct scratch *scratch, struct sandbox_spec spec, const char *script,
                   struct sandboxed *out, struct error *err)
{
    AUTO_BUFFER struct buffer output = { 0 };

    spec.argv = STRINGS("sh", "-ec", script);
    spec.output = sink_to_buffer(&output);

    bool started = sandbox_run(&spec, &out->result, err);
    out->output = buffer_copy(&output, scratch->arena);
    return started;
}

const char *sandboxed_output(const struct scratch *scratch, struct sandbox_spec spec,
                             const char *script)
{
    struct sandboxed run;
    struct error err;

    ASSERT_OK(sandboxed_try(scratch, spec, script, &run, &err));
    if (run.result.outcome != SANDBOX_EXITED || run.result.status != 0)
        testing_fail(__FILE__, __LINE__, script, run.output);
    return run.output;
}
