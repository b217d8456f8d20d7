#pragma once

#include "job/job.h"

/* Brings every locked source into the store. A git source is kept there as a tar of its files,
 * which no server has: call this before inputs_fetch() of the "sources" section. */
MUST_CHECK bool job_fetch_sources(struct job *job, struct error *err);
/* Unpacks the sources that the workspace does not have yet. Files that were edited there stay. */
MUST_CHECK bool job_unpack_sources(struct job *job, const char *workspace, struct error *err);
