#pragma once

#include "fs/owners.h"

/* A manifest lists a finished tree with its true owners, modes and times: the root, then each
 * folder before its contents, names in bytewise order. Of the names of one inode, the first is
 * the file and the others are hard links to it. */

/* Lists the tree, and makes it fit to keep: times later than the epoch become the epoch, set-id
 * bits leave the disk, and the user can read everything. Sockets are dropped. */
MUST_CHECK bool manifest_seal(struct tree tree, const struct owners *owners, int64_t epoch,
                              struct arena *arena, struct entries *out, struct error *err);

void manifest_format(struct entries entries, struct buffer *out);
MUST_CHECK bool manifest_parse(const char *text, struct arena *arena, struct entries *out,
                               struct error *err);
