#pragma once

#include "format/reader.h"
#include "fs/owners.h"

/* Puts an archive's members into a tree. Nothing can be written outside it. */
struct extraction {
    struct tree tree;
    /* With it, owners, modes and devices are kept, as an image needs. Without it, files are plain
     * ones of the user's, with no set-id bits, and devices are dropped. */
    struct owners *owners;
    unsigned strip; /* leading folders to drop */
    /* A folder in the archive leaves a link to a folder in place, as in `lib -> usr/lib`. */
    bool keep_dir_links;
    /* Optional. It may change the entry, whose text lives for this member only, or skip it. */
    bool (*filter)(void *context, struct entry *entry, bool *out_skip, struct error *err);
    void *context;
};

MUST_CHECK bool extract_all(struct reader *reader, const struct extraction *extraction,
                            struct error *err);
