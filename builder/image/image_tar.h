#pragma once

#include "image/image.h"

/* Private to image/: an image's tar, whose hash is its digest.
 *
 * An image that has IMAGE_FORMAT_PATH puts /usr first, without /usr/local. Most images leave that
 * *leading part* as their system had it, and so go on from the system's hash of it. */
struct image_tar {
    struct tree root;
    struct entries leading, rest;
};

struct image_tar image_tar_of(struct tree root, struct entries manifest, struct arena *arena);

/* Sends the whole tar to the sink, if that is set. */
MUST_CHECK bool image_tar_write(const struct image_tar *tar, struct sink output, struct digest *out,
                                struct error *err);
/* The digest alone. The store keeps the hash of the leading part, for the next image that has the
 * same files there as its parent. The store and the parent may be NULL. */
MUST_CHECK bool image_tar_digest(const struct image_tar *tar, struct store *store,
                                 const struct image *parent, struct digest *out, struct error *err);
