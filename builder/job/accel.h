#pragma once

#include "job/job.h"
#include "sandbox/sandbox.h"

/* Adds the mounts that put native compilers in place of emulated ones, where the recipe, the lock
 * and the host allow. out_note is a sentence for the report, or NULL. */
MUST_CHECK bool job_accel_prepare_steps(struct job *job, struct sandbox_spec *spec,
                                        const char **out_note, struct error *err);
