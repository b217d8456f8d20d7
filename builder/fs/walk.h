#pragma once

#include "fs/tree.h"

/* What a visitor is shown. It is valid during the call only. */
struct walk_item {
    const char *path; /* from the tree's root, with no leading slash */
    int parent_fd;
    const char *name;
    struct stat status; /* of the link itself, for a link */
    bool skip;          /* set it to keep the walk out of this folder */
};

typedef bool walk_visitor(void *context, struct walk_item *item, struct error *err);

/* Visits all that is under `start` ("." for the whole tree), each folder before its contents and
 * names in bytewise order. It follows no link below `start`. A folder is opened after its visit,
 * so the visitor may remove it or make it readable. A missing `start` is empty. */
MUST_CHECK bool walk_tree(struct tree tree, const char *start, walk_visitor *visit, void *context,
                          struct error *err);

/* The sorted names in a folder that is open for reading. */
MUST_CHECK bool walk_list(int dir_fd, struct arena *arena, struct strings *out, struct error *err);
/* NULL for what is no symlink. */
const char *walk_read_link(int parent_fd, const char *name, struct arena *arena);
/* Removes a name and all under it, whatever the modes and depth. A missing one is no error. */
MUST_CHECK bool walk_remove(int parent_fd, const char *name, struct error *err);
