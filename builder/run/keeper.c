#include "run/keeper.h"

#include <fcntl.h>
#include <stdio.h>

#include "fs/file.h"

void keeper_release(struct keeper *keeper)
{
    VEC_EACH (log, keeper->logs)
        fd_release(&log->fd);
}

bool keeper_open_log(struct keeper *keeper, const char *path, int *out_fd, struct error *err)
{
    AUTO_TREE struct tree folder = TREE_NONE;

    if (!results_open(keeper->results, &folder, err) ||
        !tree_create(folder, path, 0644, out_fd, err))
        return false;
    VEC_PUSH(keeper->arena, &keeper->logs, (struct kept_log){ path, *out_fd });
    return true;
}

static bool open_spares(const struct keeper *keeper, struct tree *out, struct error *err)
{
    return file_make_dirs(keeper->spare_folder, err) && tree_open(keeper->spare_folder, out, err);
}

bool keeper_add_artifact(struct keeper *keeper, struct tree from, const char *name,
                         const char *path, struct error *err)
{
    AUTO_TREE struct tree spares = TREE_NONE, folder = TREE_NONE;

    /* An earlier step may have delivered another version. */
    if (!open_spares(keeper, &spares, err) || !tree_rename(from, name, spares, path, err) ||
        !results_open(keeper->results, &folder, err) || !tree_remove(folder, path, err))
        return false;
    strings_add(keeper->arena, &keeper->artifacts, arena_strdup(keeper->arena, path));
    return true;
}

static bool copy_to(int from_fd, struct tree folder, const char *path, mode_t mode,
                    struct error *err)
{
    AUTO_FD int to_fd = -1;

    return tree_create(folder, path, mode, &to_fd, err) &&
           (io_copy(from_fd, to_fd, err) || error_wrap(err, "'%s'", path));
}

static bool deliver_log(const struct kept_log *log, struct tree folder, struct error *err)
{
    char link[32];

    /* The log is open only for writing, and has no other name left. */
    snprintf(link, sizeof link, "/proc/self/fd/%d", log->fd);

    AUTO_FD int fd = open(link, O_RDONLY | O_CLOEXEC);
    return fd >= 0 ? copy_to(fd, folder, log->path, 0644, err)
                   : error_errno(err, "restore '%s'", log->path);
}

static bool deliver_artifact(struct tree spares, struct tree folder, const char *path,
                             struct error *err)
{
    AUTO_FD int from_parent = -1, to_parent = -1, fd = -1;
    struct stat status;
    const char *leaf;

    if (!tree_lstat(spares, path, &status) || !S_ISREG(status.st_mode))
        return true;
    if (!tree_open_parent(spares, path, false, &from_parent, &leaf, err) ||
        !tree_open_parent(folder, path, true, &to_parent, &leaf, err))
        return false;
    return linkat(from_parent, leaf, to_parent, leaf, 0) == 0 ||
           (tree_open_file(spares, path, &fd, NULL, err) &&
            copy_to(fd, folder, path, status.st_mode & 0777, err));
}

bool keeper_deliver(struct keeper *keeper, struct error *err)
{
    AUTO_TREE struct tree spares = TREE_NONE, folder = TREE_NONE;
    struct stat status;

    if (!results_open(keeper->results, &folder, err) || !open_spares(keeper, &spares, err))
        return false;
    VEC_EACH (log, keeper->logs) {
        if (!tree_lstat(folder, log->path, &status) && !deliver_log(log, folder, err))
            return false;
    }
    VEC_EACH (path, keeper->artifacts) {
        if (!tree_lstat(folder, *path, &status) && !deliver_artifact(spares, folder, *path, err))
            return false;
    }
    return true;
}
