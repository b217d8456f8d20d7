/* Reading a tree. tree_change.c has what writes to one. */
#include "fs/tree.h"

#include <fcntl.h>
#include <fnmatch.h>
#include <limits.h>
#include <linux/openat2.h>
#include <stdio.h>
#include <string.h>
#include <sys/syscall.h>

#include "fs/path.h"
#include "fs/walk.h"

enum { RESOLVE_ATTEMPTS = 1000 };

void tree_release(struct tree *tree)
{
    fd_release(&tree->fd);
}

int tree_open_fd(struct tree tree, const char *path, int flags)
{
    struct open_how how = {
        .flags = (unsigned)(flags | O_CLOEXEC),
        .resolve = RESOLVE_IN_ROOT | RESOLVE_NO_MAGICLINKS | RESOLVE_NO_XDEV,
    };
    long fd = -1;

    /* EAGAIN: a rename anywhere on the system raced with a ".." in the walk. */
    for (int attempt = 0; attempt < RESOLVE_ATTEMPTS; attempt++) {
        fd = syscall(SYS_openat2, tree.fd, *path ? path : ".", &how, sizeof how);
        if (fd >= 0 || errno != EAGAIN)
            break;
    }
    return (int)fd;
}

bool tree_open(const char *host_path, struct tree *out, struct error *err)
{
    AUTO_FD int fd = open(host_path, O_PATH | O_DIRECTORY | O_CLOEXEC);

    if (fd < 0)
        return error_errno(err, "open the folder '%s'", host_path);

    AUTO_FD int probe = tree_open_fd((struct tree){ fd }, ".", O_PATH);
    if (probe < 0 && (errno == ENOSYS || errno == EPERM))
        return error_set(
            err, ERR_SANDBOX,
            "the openat2 system call is missing or blocked\n"
            "cloche needs Linux 5.6 or later, and a container profile that allows it.");
    out->fd = fd_take(&fd);
    return true;
}

static bool is_absent(int errnum)
{
    return errnum == ENOENT || errnum == ENOTDIR;
}

bool tree_open_file(struct tree tree, const char *path, int *out_fd, bool *out_found,
                    struct error *err)
{
    AUTO_FD int handle = tree_open_fd(tree, path, O_PATH);
    struct stat status;

    if (out_found)
        *out_found = handle >= 0;
    if (handle < 0 && out_found && is_absent(errno))
        return true;
    if (handle < 0 || fstat(handle, &status) < 0)
        return error_errno(err, "open '%s'", path);
    if (!S_ISREG(status.st_mode))
        return error_set(err, ERR_INTEGRITY, "'%s' is not a regular file", path);

    int fd = tree_open_fd(tree, path, O_RDONLY | O_NONBLOCK | O_NOCTTY);
    if (fd < 0)
        return error_errno(err, "open '%s'", path);
    *out_fd = fd;
    return true;
}

bool tree_read(struct tree tree, const char *path, uint64_t limit, struct arena *arena,
               struct span *out, bool *out_found, struct error *err)
{
    AUTO_FD int fd = -1;

    if (!tree_open_file(tree, path, &fd, out_found, err))
        return false;
    if (fd < 0) {
        *out = span_of("");
        return true;
    }
    return io_read_all(fd, limit, arena, out, err) || error_wrap(err, "'%s'", path);
}

bool tree_stat(struct tree tree, const char *path, struct stat *out)
{
    AUTO_FD int fd = tree_open_fd(tree, path, O_PATH);

    return fd >= 0 && fstat(fd, out) == 0;
}

bool tree_lstat(struct tree tree, const char *path, struct stat *out)
{
    AUTO_FD int fd = tree_open_fd(tree, path, O_PATH | O_NOFOLLOW);

    return fd >= 0 && fstat(fd, out) == 0;
}

bool tree_exists(struct tree tree, const char *path)
{
    struct stat status;

    return tree_stat(tree, path, &status);
}

bool tree_is_dir(struct tree tree, const char *path)
{
    struct stat status;

    return tree_stat(tree, path, &status) && S_ISDIR(status.st_mode);
}

const char *tree_read_link(struct tree tree, const char *path, struct arena *arena)
{
    AUTO_FD int fd = tree_open_fd(tree, path, O_PATH | O_NOFOLLOW);

    return fd < 0 ? NULL : walk_read_link(fd, "", arena);
}

static const char *descriptor_path(int fd, struct arena *arena)
{
    return walk_read_link(AT_FDCWD, arena_printf(arena, "/proc/self/fd/%d", fd), arena);
}

const char *tree_real_path(struct tree tree, const char *path, struct arena *arena)
{
    AUTO_FD int fd = tree_open_fd(tree, path, O_PATH);
    AUTO_ARENA struct arena *scratch = arena_new();

    if (fd < 0)
        return NULL;

    const char *root = descriptor_path(tree.fd, scratch), *full = descriptor_path(fd, scratch);
    const char *inside = root && full ? path_under(full, root) : NULL;
    return inside ? arena_printf(arena, "/%s", inside) : NULL;
}

bool tree_list(struct tree tree, const char *path, struct arena *arena, struct strings *out,
               struct error *err)
{
    AUTO_FD int fd = tree_open_fd(tree, path, O_RDONLY | O_DIRECTORY);

    if (fd < 0 && is_absent(errno)) {
        *out = (struct strings){ 0 };
        return true;
    }
    if (fd < 0)
        return error_errno(err, "open the folder '%s'", path);
    return walk_list(fd, arena, out, err) || error_wrap(err, "'%s'", path);
}

bool tree_glob(struct tree tree, const char *pattern, struct arena *arena, struct strings *out,
               struct error *err)
{
    struct strings parts = strings_split(arena, pattern, "/"), matches = { 0 };

    strings_add(arena, &matches, pattern[0] == '/' ? "/" : "");
    VEC_EACH (part, parts) {
        struct strings longer = { 0 };

        VEC_EACH (dir, matches) {
            struct strings names = { part, 1, 0 };
            bool wild = strpbrk(*part, "*?[") != NULL;

            if (wild && !tree_list(tree, *dir, arena, &names, err))
                return false;
            VEC_EACH (name, names) {
                struct stat status;

                if (wild ? fnmatch(*part, *name, 0) == 0
                         : tree_lstat(tree, path_join(arena, *dir, *name), &status))
                    strings_add(arena, &longer, path_join(arena, *dir, *name));
            }
        }
        matches = longer;
    }
    *out = matches;
    return true;
}
