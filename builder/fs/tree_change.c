/* Writing to a tree: the kernel resolves the parent, then one name in it is changed. */
#include "fs/tree.h"

#include <fcntl.h>
#include <stdio.h>

#include "base/text.h"
#include "fs/path.h"
#include "fs/walk.h"

bool tree_open_parent(struct tree tree, const char *path, bool create, int *out_fd,
                      const char **out_leaf, struct error *err)
{
    AUTO_ARENA struct arena *arena = arena_new();
    const char *dir = path_dir(arena, path), *leaf = path_leaf(path);

    if (!*leaf || text_equal(leaf, ".") || text_equal(leaf, ".."))
        return error_set(err, ERR_INTEGRITY, "'%s' does not name a file", path);

    int fd = tree_open_fd(tree, dir, O_PATH | O_DIRECTORY);
    if (fd < 0 && errno == ENOENT && create) {
        if (!tree_make_dirs(tree, dir, err))
            return false;
        fd = tree_open_fd(tree, dir, O_PATH | O_DIRECTORY);
    }
    if (fd < 0)
        return error_errno(err, "open the folder '%s'", dir);
    *out_fd = fd;
    *out_leaf = leaf;
    return true;
}

bool tree_make_dirs(struct tree tree, const char *path, struct error *err)
{
    AUTO_ARENA struct arena *arena = arena_new();
    AUTO_FD int parent = -1;
    const char *leaf;

    if (tree_is_dir(tree, path))
        return true;
    if (!tree_open_parent(tree, path_normalize(arena, path), true, &parent, &leaf, err))
        return false;
    if (mkdirat(parent, leaf, 0700) == 0) {
        AUTO_FD int made = openat(parent, leaf, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);

        if (made >= 0 && fchmod(made, 0755) == 0)
            return true;
    } else if (errno == EEXIST) {
        if (tree_is_dir(tree, path))
            return true;
        errno = ENOTDIR;
    }
    return error_errno(err, "create the folder '%s'", path);
}

static bool open_vacated(struct tree tree, const char *path, int *out_parent, const char **out_leaf,
                         struct error *err)
{
    if (!tree_open_parent(tree, path, true, out_parent, out_leaf, err))
        return error_wrap(err, "create '%s'", path);
    if (unlinkat(*out_parent, *out_leaf, 0) < 0 && errno != ENOENT)
        return error_errno(err, "replace '%s'", path);
    return true;
}

bool tree_create(struct tree tree, const char *path, mode_t mode, int *out_fd, struct error *err)
{
    AUTO_FD int parent = -1;
    const char *leaf;

    if (!open_vacated(tree, path, &parent, &leaf, err))
        return false;

    AUTO_FD int fd = openat(parent, leaf, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    if (fd < 0 || fchmod(fd, mode) < 0)
        return error_errno(err, "create '%s'", path);
    *out_fd = fd_take(&fd);
    return true;
}

bool tree_write(struct tree tree, const char *path, struct span content, mode_t mode,
                struct error *err)
{
    AUTO_FD int fd = -1;

    if (!tree_create(tree, path, mode, &fd, err))
        return false;
    return io_write(fd, content.data, content.size, err) || error_wrap(err, "'%s'", path);
}

bool tree_symlink(struct tree tree, const char *path, const char *target, struct error *err)
{
    AUTO_FD int parent = -1;
    const char *leaf;

    if (!open_vacated(tree, path, &parent, &leaf, err))
        return false;
    return symlinkat(target, parent, leaf) == 0 || error_errno(err, "create the link '%s'", path);
}

bool tree_hardlink(struct tree tree, const char *path, const char *existing, struct error *err)
{
    AUTO_FD int from_parent = -1, parent = -1;
    const char *from_leaf, *leaf;

    if (!tree_open_parent(tree, existing, false, &from_parent, &from_leaf, err) ||
        !open_vacated(tree, path, &parent, &leaf, err))
        return false;
    if (linkat(from_parent, from_leaf, parent, leaf, 0) < 0)
        return error_errno(err, "link '%s' to '%s'", path, existing);
    return true;
}

bool tree_rename(struct tree from_tree, const char *from, struct tree to_tree, const char *to,
                 struct error *err)
{
    AUTO_FD int from_parent = -1, to_parent = -1;
    const char *from_leaf, *to_leaf;

    if (!tree_open_parent(from_tree, from, false, &from_parent, &from_leaf, err) ||
        !tree_open_parent(to_tree, to, true, &to_parent, &to_leaf, err))
        return error_wrap(err, "create '%s'", to);
    if (renameat(from_parent, from_leaf, to_parent, to_leaf) < 0)
        return error_errno(err, "create '%s'", to);
    return true;
}

bool tree_remove(struct tree tree, const char *path, struct error *err)
{
    AUTO_FD int parent = -1;
    const char *leaf;

    if (!tree_open_parent(tree, path, false, &parent, &leaf, err))
        return err->errnum == ENOENT || err->errnum == ENOTDIR;
    return walk_remove(parent, leaf, err);
}
