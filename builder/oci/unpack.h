#pragma once

#include "image/image.h"
#include "oci/source.h"

/* Each makes an image in the empty folder `path`, and writes nowhere else whatever the input.
 *
 * An image that cloche packed must come out with the digest that it claims. Any other takes the
 * time of its newest file as its epoch, and keeps its variables at IMAGE_ENV_PATH. */
MUST_CHECK bool unpack_oci(const struct oci_source *source, const struct oci_choice *choice,
                           const char *path, struct arena *arena, struct image *out,
                           struct error *err);

/* The architecture is that of the programs inside, and must be `arch` if that is given. */
MUST_CHECK bool unpack_tarball(int fd, const struct arch *arch, const char *path,
                               struct arena *arena, struct image *out, struct error *err);
