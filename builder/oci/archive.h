#pragma once

#include "oci/document.h"
#include "store/store.h"

/* If the tar file is an OCI archive, or one that `docker save` wrote, puts its blobs into the store
 * and gives its index. out_found is false for any other tar, such as a root file system. */
MUST_CHECK bool archive_read(int fd, struct store *store, struct arena *arena,
                             struct descriptor *out_index, bool *out_found, struct error *err);
