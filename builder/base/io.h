#pragma once

#include <errno.h>
#include <unistd.h>

#include "base/buffer.h"
#include "base/error.h"

static inline void fd_release(int *fd)
{
    int saved = errno;

    if (*fd >= 0)
        close(*fd);
    *fd = -1;
    errno = saved;
}
#define AUTO_FD CLEANUP(fd_release)

/* Moves ownership out of an AUTO_FD variable. */
static inline int fd_take(int *fd)
{
    int taken = *fd;

    *fd = -1;
    return taken;
}

/* Errors here say only "read" or "write": the caller knows the name and wraps them. */
MUST_CHECK bool io_write(int fd, const void *data, size_t size, struct error *err);
/* Reads to the end. More than `limit` bytes is ERR_INTEGRITY. */
MUST_CHECK bool io_read_all(int fd, uint64_t limit, struct arena *arena, struct span *out,
                            struct error *err);
/* Copies from the current offset to the end, sharing blocks where the file system can. */
MUST_CHECK bool io_copy(int from_fd, int to_fd, struct error *err);

/* Somewhere that a stream of bytes goes. */
struct sink {
    bool (*write)(void *context, const void *data, size_t size, struct error *err);
    void *context;
};

struct sink sink_to_fd(const int *fd);
struct sink sink_to_buffer(struct buffer *buffer);
MUST_CHECK bool sink_write(struct sink sink, const void *data, size_t size, struct error *err);
/* Sends everything from the descriptor's current offset on. */
MUST_CHECK bool sink_write_fd(struct sink sink, int fd, struct error *err);
