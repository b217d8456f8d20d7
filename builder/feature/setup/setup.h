#pragma once

#include "context/target.h"
#include "pkg/assembly.h"

/* What the lines left. The last two spare the caller a walk over the image each. */
struct setup_result {
    /* A line "N path" for each path that they changed, with the number of the last to do so. */
    struct span writes;
    bool needs_widening, may_have_new_bytecode;
};

/* Runs the recipe's `setup` lines as root, and shows their output as it comes. */
MUST_CHECK bool setup_run_lines(struct target *target, struct assembly *assembly,
                                struct setup_result *out, struct error *err);

/* Makes what the recipe's `container` needs in the image: the account of the user that steps run
 * as, if it names that, and the working folder. Any other user that it names must exist. */
MUST_CHECK bool setup_prepare_container(struct assembly *assembly, struct error *err);
