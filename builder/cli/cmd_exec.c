#include "cli/command.h"
#include "job/session.h"

static bool run(struct job *job, struct args *args, struct error *err)
{
    return job_exec(job, args_value(args, "step"), args->operands, &args->exit_status, err);
}

static const struct option_spec options[] = {
    { "step", 0, "STEP", "Use this step's folder, variables, secrets, network and memory limit" },
    { 0 },
};

const struct command exec_command = {
    .name = "exec",
    .operands = "-- COMMAND [ARGUMENT...]",
    .summary = "Run one command in the environment that steps see",
    .details = "The exit status is the command's, or 125 if cloche itself fails. Only what the "
               "command writes in /src, in caches and in writable mounts is kept.",
    .min_operands = 1,
    .max_operands = MANY,
    .options = options,
    .runs_command = true,
    .run = run,
};
