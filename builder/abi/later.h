#pragma once

#include "abi/view.h"
#include "base/digest.h"

/* Finds the libraries and programs that steps have put in a layer above the image. It reads only
 * folders, and looks at a file only if its name fits. */

struct later_files {
    struct strings paths;   /* in the view */
    struct strings folders; /* those that hold them */
    bool has_library;
};

/* Goes breadth first from each of `starts`, which are paths in the view. After `most_folders` it
 * still reads the starts, but goes no deeper. */
void later_scan(const struct view_layer *layer, struct strings starts, size_t most_folders,
                struct arena *arena, struct later_files *files);

/* Drops what is no program after all, and what a higher layer hides or the image has unchanged.
 * Adds what is left to the hash, with sizes and times. */
void later_settle(const struct view *view, struct later_files *files, struct hasher *hasher);
