#pragma once

#include "base/error.h"
#include "base/map.h"
#include "fs/entry.h"

/* Splits an image's files into layers, so that a small change leaves most of them as they were. */

enum {
    LAYERS_OWN = 22,   /* the largest groups have a layer each */
    LAYERS_SHARED = 9, /* the others are spread over these, by a hash of their name */
    LAYERS_MOST = LAYERS_OWN + LAYERS_SHARED + 1,
};

struct layer {
    const char *name;
    struct entries entries; /* in the manifest's order, with the folders that lead to them */
};

struct layers {
    VEC_OF(struct layer);
};

/* `groups` maps "/usr/bin/gcc" to the name of what it changes with, such as a source package. The
 * last layer has the remaining files, and every folder with its true time. Fails for a name that
 * OCI reserves for whiteouts. */
MUST_CHECK bool layers_plan(struct entries manifest, const struct map *groups, int64_t epoch,
                            struct arena *arena, struct layers *out, struct error *err);
