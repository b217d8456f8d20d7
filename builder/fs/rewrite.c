#include "fs/rewrite.h"

#include <fcntl.h>
#include <stdio.h>

/* Permission is checked when a file is opened, so the mode is lifted for that moment alone. */
static bool open_regardless(struct tree root, const char *path, int *out_fd, struct error *err)
{
    AUTO_FD int handle = tree_open_fd(root, path, O_PATH);
    struct stat status;
    char link[32];

    if (handle < 0 || fstat(handle, &status) < 0)
        return error_errno(err, "open '%s'", path);
    if (!S_ISREG(status.st_mode))
        return error_set(err, ERR_INTEGRITY, "'%s' is not a regular file", path);

    mode_t mode = status.st_mode & 07777;
    snprintf(link, sizeof link, "/proc/self/fd/%d", handle);
    if (chmod(link, mode | S_IRUSR | S_IWUSR) < 0)
        return error_errno(err, "open '%s'", path);

    AUTO_FD int fd = open(link, O_RDWR | O_CLOEXEC);
    if (fd < 0 || fchmod(fd, mode) < 0)
        return error_errno(err, "open '%s'", path);
    *out_fd = fd_take(&fd);
    return true;
}

bool rewrite_load(struct tree root, const char *path, uint64_t limit, struct arena *arena,
                  struct span *out, struct error *err)
{
    AUTO_FD int fd = -1;

    if (!tree_exists(root, path)) {
        *out = span_of("");
        return true;
    }
    return open_regardless(root, path, &fd, err) &&
           (io_read_all(fd, limit, arena, out, err) || error_wrap(err, "'%s'", path));
}

bool rewrite_save(struct tree root, const char *path, struct span content, struct error *err)
{
    AUTO_FD int fd = -1;

    if (!open_regardless(root, path, &fd, err))
        return false;
    if (!io_write(fd, content.data, content.size, err))
        return error_wrap(err, "'%s'", path);
    return ftruncate(fd, (off_t)content.size) == 0 || error_errno(err, "write '%s'", path);
}
