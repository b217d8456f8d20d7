#pragma once

#include "base/error.h"
#include "base/list.h"
#include "base/text.h"

/* Unified diffs, with git's headers, applied as `patch -p1 -F0` does: a hunk may have moved, but
 * all of its context must match. Anything malformed or that does not apply is ERR_INTEGRITY. */

struct patch_line {
    char kind;        /* ' ', '-' or '+' */
    struct span text; /* with its line end, if it has one */
};

struct patch_hunk {
    size_t start; /* how many lines of the old file precede it */
    VEC(struct patch_line) lines;
};

struct patch_file {
    const char *old_path, *new_path; /* clean, without their first folder; NULL for /dev/null */
    bool is_rename, is_copy;
    uint32_t mode; /* git's, such as 0100755, or 0 */
    VEC(struct patch_hunk) hunks;
};

struct patch {
    VEC_OF(struct patch_file);
};

/* The result points into `text`. */
MUST_CHECK bool patch_parse(struct span text, struct arena *arena, struct patch *out,
                            struct error *err);
MUST_CHECK bool patch_apply(const struct patch_file *file, struct span old, struct buffer *out,
                            struct error *err);
