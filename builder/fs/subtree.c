#include "fs/subtree.h"

#include <fcntl.h>
#include <string.h>

#include "fs/path.h"

bool subtree_open(struct tree tree, const char *path, struct tree *out, struct error *err)
{
    if (!tree_make_dirs(tree, path, err))
        return false;
    out->fd = tree_open_fd(tree, path, O_PATH | O_DIRECTORY);
    return out->fd >= 0 || error_errno(err, "open the folder '%s'", path);
}

bool subtree_prune(struct tree tree, const char *path, struct error *err)
{
    AUTO_ARENA struct arena *arena = arena_new();

    if (!tree_remove(tree, path, err))
        return false;
    while (strchr(path + 1, '/')) {
        AUTO_FD int parent = -1;
        const char *leaf;

        path = path_dir(arena, path);
        if (!tree_open_parent(tree, path, false, &parent, &leaf, err) ||
            unlinkat(parent, leaf, AT_REMOVEDIR) < 0)
            break;
    }
    return true;
}
