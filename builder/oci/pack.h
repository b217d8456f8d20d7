#pragma once

#include "image/image.h"
#include "oci/document.h"
#include "store/store.h"

/* Turns images into the blobs of an OCI image. Their bytes depend on the images alone. */

struct oci_blob {
    struct descriptor descriptor;
    struct span content; /* of a document */
    const char *path;    /* of a layer, in the store */
};

struct oci_blobs {
    VEC_OF(struct oci_blob);
};

struct packed_image {
    struct digest key;
    struct oci_blob manifest, config;
    struct oci_blobs layers;
};

/* One image for each architecture. */
struct packed_set {
    const char *name;
    VEC(struct packed_image) images;
    struct oci_blob root; /* an index over them, or the only one's manifest */
};

struct pack_request {
    const struct image *image;
    struct digest key; /* what a build cache finds it by */
    struct pairs annotations;
    unsigned jobs;
};

/* Adds an image to the set, which starts zeroed but for its name. Compressed layers stay in the
 * store, so that only those that changed are compressed again. */
MUST_CHECK bool pack_add(struct packed_set *set, const struct pack_request *request,
                         struct store *store, struct arena *arena, struct error *err);

/* The layers and configs, each once. */
struct oci_blobs pack_blobs(const struct packed_set *set, struct arena *arena);

/* The same set as an archive: an OCI layout, and the manifest.json that `docker load` reads. */
MUST_CHECK bool pack_write_archive(const struct packed_set *set, struct sink output,
                                   struct error *err);
