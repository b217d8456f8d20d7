#include "fs/file.h"

#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/random.h>
#include <sys/stat.h>

#include "fs/path.h"
#include "fs/walk.h"

bool file_open(const char *path, int *out_fd, struct error *err)
{
    int fd = open(path, O_RDONLY | O_CLOEXEC | O_NOCTTY);

    if (fd < 0)
        return error_errno(err, "open '%s'", path);
    *out_fd = fd;
    return true;
}

bool file_read(const char *path, uint64_t limit, struct arena *arena, struct span *out,
               bool *out_found, struct error *err)
{
    AUTO_FD int fd = -1;
    bool found = file_open(path, &fd, err);

    if (!found && (!out_found || (err->errnum != ENOENT && err->errnum != ENOTDIR)))
        return false;
    if (out_found)
        *out_found = found;
    if (!found) {
        *out = span_of("");
        return true;
    }
    return io_read_all(fd, limit, arena, out, err) || error_wrap(err, "'%s'", path);
}

bool file_exists(const char *path)
{
    return access(path, F_OK) == 0;
}

bool file_is_dir(const char *path)
{
    struct stat status;

    return stat(path, &status) == 0 && S_ISDIR(status.st_mode);
}

bool file_make_dirs(const char *path, struct error *err)
{
    if (file_is_dir(path))
        return true;

    AUTO_ARENA struct arena *arena = arena_new();
    const char *parent = path_dir(arena, path);
    if (strlen(parent) < strlen(path) && !file_make_dirs(parent, err))
        return false;
    if (mkdir(path, 0777) == 0)
        return true;

    int failure = errno;
    if (file_is_dir(path))
        return true;
    errno = failure;
    return error_errno(err, "create the folder '%s'", path);
}

bool file_remove(const char *path, struct error *err)
{
    return walk_remove(AT_FDCWD, path, err);
}

bool file_list(const char *path, struct arena *arena, struct strings *out, struct error *err)
{
    AUTO_FD int fd = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);

    if (fd < 0 && errno == ENOENT) {
        *out = (struct strings){ 0 };
        return true;
    }
    if (fd < 0)
        return error_errno(err, "open the folder '%s'", path);
    return walk_list(fd, arena, out, err) || error_wrap(err, "'%s'", path);
}

const char *file_absolute(struct arena *arena, const char *path)
{
    char here[PATH_MAX];

    if (path[0] == '/' || !getcwd(here, sizeof here))
        return path_normalize(arena, path);
    return path_normalize(arena, path_join(arena, here, path));
}

void atomic_file_release(struct atomic_file *file)
{
    if (file->temporary) {
        fd_release(&file->fd);
        unlink(file->temporary);
    }
    free(file->temporary);
    free(file->path);
    *file = (struct atomic_file){ 0 };
}

bool atomic_file_begin(struct atomic_file *file, const char *path, mode_t mode, struct error *err)
{
    struct buffer temporary = { 0 }, target = { 0 };
    unsigned long long unique;

    if (getrandom(&unique, sizeof unique, 0) < 0)
        return error_errno(err, "get random bytes");
    buffer_add(&temporary, path, (size_t)(path_leaf(path) - path));
    buffer_printf(&temporary, ".cloche-%016llx.tmp", unique);

    int fd = open(temporary.data, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, mode);
    if (fd < 0) {
        error_format_errno(err, "create '%s'", path);
        buffer_release(&temporary);
        return false;
    }
    buffer_add_text(&target, path);
    *file = (struct atomic_file){ fd, target.data, temporary.data };
    return true;
}

bool atomic_file_commit(struct atomic_file *file, struct error *err)
{
    if (fdatasync(file->fd) < 0 || rename(file->temporary, file->path) < 0)
        return error_errno(err, "write '%s'", file->path);
    fd_release(&file->fd);
    free(file->temporary);
    file->temporary = NULL;
    return true;
}

bool file_write(const char *path, struct span content, struct error *err)
{
    AUTO_ATOMIC_FILE struct atomic_file file = { 0 };

    if (!atomic_file_begin(&file, path, 0666, err))
        return false;
    if (!io_write(file.fd, content.data, content.size, err))
        return error_wrap(err, "'%s'", path);
    return atomic_file_commit(&file, err);
}
