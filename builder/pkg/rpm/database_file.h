#pragma once

#include "base/buffer.h"
#include "base/error.h"

/* One whole file of an rpm database, in memory. Its content is not trusted. */
struct database_file {
    uint8_t *bytes;
    size_t size;
};

/* Is given one stored header. It may change its bytes, and then sets *out_changed. */
typedef bool rpm_blob_visitor(void *context, struct span blob, bool *out_changed,
                              struct error *err);
