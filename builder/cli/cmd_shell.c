#include "cli/command.h"
#include "job/session.h"

static bool run(struct job *job, struct args *args, struct error *err)
{
    return job_exec(job, args_value(args, "step"), (struct strings){ 0 }, &args->exit_status, err);
}

static const struct option_spec options[] = {
    { "step", 0, "STEP", "Use this step's folder, variables, secrets, network and memory limit" },
    { 0 },
};

const struct command shell_command = {
    .name = "shell",
    .operands = "",
    .summary = "Open a shell in the environment that steps see",
    .details = "The exit status is the shell's, or 125 if cloche itself fails. Only what is "
               "written in /src, in caches and in writable mounts is kept.",
    .options = options,
    .runs_command = true,
    .run = run,
};
