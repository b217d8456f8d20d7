#pragma once

#include "job/job.h"

/* Makes a store image of `source`: a file or URL that holds a rootfs tarball or an OCI archive, a
 * folder with an OCI layout, a registry reference, or the "sha256:..." of an image that the store
 * has. Of several architectures it takes --arch, else the first. Needs no recipe. */
MUST_CHECK bool job_import(struct job *job, const char *source, struct image *out,
                           struct error *err);
