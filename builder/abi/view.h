#pragma once

#include "fs/tree.h"

/* The files that a program would see: one tree, or several laid over each other as in a sandbox.
 * Paths start with "/". */
struct view_layer {
    const char *at;
    struct tree tree;
};

struct view {
    VEC_OF(struct view_layer); /* a later layer hides the same names in earlier ones */
};

struct view view_of(struct arena *arena, struct tree root);

/* With every link resolved. NULL when the path cannot be reached. */
const char *view_real_path(const struct view *view, const char *path, struct arena *arena);
bool view_exists(const struct view *view, const char *path);
/* A regular file opened to read, or -1. */
int view_open(const struct view *view, const char *path);
/* Its data is NULL for a file that is missing, unreadable or larger than the limit. */
struct span view_read(const struct view *view, const char *path, uint64_t limit,
                      struct arena *arena);
/* Sorted names. A folder that cannot be read is empty. */
struct strings view_list(const struct view *view, const char *path, struct arena *arena);
