#include "cli/command.h"
#include "cli/output.h"

static bool run(struct job *job, struct args *args, struct error *err)
{
    (void)args;
    if (!job_lock(job, err))
        return false;

    struct hex key = digest_hex(job_key(job));
    if (job->options.json) {
        AUTO_JSON json_t *result =
            json_pack("{s:s,s:s}", "key", key.text, "target", job->recipe->target);

        output_json(result);
    } else {
        output_line("%s", key.text);
    }
    return true;
}

const struct command key_command = {
    .name = "key",
    .operands = "",
    .summary = "Print a hash of all that defines the image",
    .details =
        "Builds nothing. The hash changes when the image would, and not when steps do, so it "
        "suits as the key of a CI cache that holds the store.",
    .run = run,
};
