#pragma once

#include "fs/tree.h"

/* Edits a file of an image in place, so that it keeps its mode and its record of owners. The mode
 * may forbid that, as /etc/shadow's 0000 does. */

/* A missing file reads as empty. */
MUST_CHECK bool rewrite_load(struct tree root, const char *path, uint64_t limit,
                             struct arena *arena, struct span *out, struct error *err);
MUST_CHECK bool rewrite_save(struct tree root, const char *path, struct span content,
                             struct error *err);
