#pragma once

#include "fs/tree.h"
#include "oci/layers.h"
#include "store/store.h"

struct cached_layer {
    struct digest diff_id; /* of the tar */
    struct digest digest;  /* of the gzip file */
    uint64_t size;
    const char *path; /* valid until the store is closed */
};

/* The compressed layer of these entries. The store keeps it under the hash of its tar, which is
 * many times quicker to compute than the compression. */
MUST_CHECK bool layer_cache_get(struct store *store, struct tree root, struct entries entries,
                                unsigned jobs, struct arena *arena, struct cached_layer *out,
                                struct error *err);
