#pragma once

#include "sandbox/sandbox.h"

/* Starts real sandboxes, with no image, to learn what works on this host. Each needs an empty
 * folder of its own on the file system that images are kept on. */

/* Runs a program as steps are run. `emulator` is as in struct sandbox_spec. */
MUST_CHECK bool trial_step(const char *folder, const struct arch *arch, const char *emulator,
                           bool *out_overlay, struct error *err);
/* Runs chown as install scripts are run, and checks the record. */
MUST_CHECK bool trial_owners(const char *folder, const struct arch *arch, const char *emulator,
                             struct error *err);
