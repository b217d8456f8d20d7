#pragma once

#include "job/job.h"

/* Writes an uncompressed OCI archive, which `docker load` reads too. It has the selected variant
 * for each architecture of the recipe, or for --arch alone. Locks and builds what is missing. */
MUST_CHECK bool job_export_oci(struct job *job, struct sink output, struct error *err);
