#pragma once

#include <sys/stat.h>

#include "base/io.h"
#include "base/list.h"

/* A folder whose contents came from a package, an image or a build step. The kernel resolves every
 * path as if the tree were "/", so `lib -> /usr/lib` stays inside and nothing leads out. Paths may
 * start with a slash or not.
 *
 * Where a function has out_found, passing NULL makes a missing file an error. Whatever creates a
 * name first makes its folders (0755) and removes what had the name, so it never writes through a
 * link. Modes are exact, whatever the umask. */
struct tree {
    int fd;
};

void tree_release(struct tree *tree);
/* AUTO_TREE struct tree root = TREE_NONE; */
#define AUTO_TREE CLEANUP(tree_release)
#define TREE_NONE ((struct tree){ -1 })

MUST_CHECK bool tree_open(const char *host_path, struct tree *out, struct error *err);

/* open(2) inside the tree: a descriptor, or -1 and errno. */
int tree_open_fd(struct tree tree, const char *path, int flags);
/* The folder that holds `path`, and the last name, which is never "." or "..". */
MUST_CHECK bool tree_open_parent(struct tree tree, const char *path, bool create, int *out_fd,
                                 const char **out_leaf, struct error *err);

/* Opens a regular file to read. Anything else is an error, so a FIFO cannot block. */
MUST_CHECK bool tree_open_file(struct tree tree, const char *path, int *out_fd, bool *out_found,
                               struct error *err);
/* A missing file reads as empty when out_found is given. */
MUST_CHECK bool tree_read(struct tree tree, const char *path, uint64_t limit, struct arena *arena,
                          struct span *out, bool *out_found, struct error *err);
/* These say no for any path that cannot be reached. Only tree_lstat() stops at a final link. */
bool tree_stat(struct tree tree, const char *path, struct stat *out);
bool tree_lstat(struct tree tree, const char *path, struct stat *out);
bool tree_exists(struct tree tree, const char *path);
bool tree_is_dir(struct tree tree, const char *path);
/* NULL for what is no symlink. */
const char *tree_read_link(struct tree tree, const char *path, struct arena *arena);
/* The path with every link resolved, starting with "/". NULL when it cannot be reached. */
const char *tree_real_path(struct tree tree, const char *path, struct arena *arena);
/* Sorted names. A missing folder is empty. */
MUST_CHECK bool tree_list(struct tree tree, const char *path, struct arena *arena,
                          struct strings *out, struct error *err);
/* The sorted paths that match a shell pattern, in which wildcards do not match a slash. */
MUST_CHECK bool tree_glob(struct tree tree, const char *pattern, struct arena *arena,
                          struct strings *out, struct error *err);

MUST_CHECK bool tree_make_dirs(struct tree tree, const char *path, struct error *err);
MUST_CHECK bool tree_create(struct tree tree, const char *path, mode_t mode, int *out_fd,
                            struct error *err);
MUST_CHECK bool tree_write(struct tree tree, const char *path, struct span content, mode_t mode,
                           struct error *err);
MUST_CHECK bool tree_symlink(struct tree tree, const char *path, const char *target,
                             struct error *err);
MUST_CHECK bool tree_hardlink(struct tree tree, const char *path, const char *existing,
                              struct error *err);
MUST_CHECK bool tree_rename(struct tree from_tree, const char *from, struct tree to_tree,
                            const char *to, struct error *err);
/* Removes a file, a link or a whole folder. A missing one is no error. */
MUST_CHECK bool tree_remove(struct tree tree, const char *path, struct error *err);
