#include "base/io.h"

#include <poll.h>

#include "base/interrupt.h"
#include "base/text.h"

enum { CHUNK = 128 * 1024 };

bool io_write(int fd, const void *data, size_t size, struct error *err)
{
    const char *next = data;

    while (size) {
        ssize_t written = write(fd, next, size);

        if (written >= 0) {
            next += written;
            size -= (size_t)written;
        } else if (errno == EAGAIN) {
            poll(&(struct pollfd){ .fd = fd, .events = POLLOUT }, 1, -1);
        } else if (errno != EINTR) {
            return error_errno(err, "write");
        }
    }
    return true;
}

bool io_read_all(int fd, uint64_t limit, struct arena *arena, struct span *out, struct error *err)
{
    AUTO_BUFFER struct buffer all = { 0 };

    for (;;) {
        ssize_t got = read(fd, buffer_reserve(&all, CHUNK), CHUNK);

        if (got == 0)
            break;
        if (got < 0 && errno != EINTR)
            return error_errno(err, "read");
        if (got > 0)
            buffer_truncate(&all, all.size + (size_t)got);
        if (all.size > limit)
            return error_set(err, ERR_INTEGRITY, "larger than the limit of %s",
                             text_size(arena, limit));
    }
    *out = (struct span){ buffer_copy(&all, arena), all.size };
    return true;
}

bool io_copy(int from_fd, int to_fd, struct error *err)
{
    ssize_t copied;

    do
        copied = copy_file_range(from_fd, NULL, to_fd, NULL, GIB, 0);
    while (copied > 0);
    /* The plain loop serves descriptors that the call refuses, and meets any real error again. */
    return copied == 0 || sink_write_fd(sink_to_fd(&to_fd), from_fd, err);
}

static bool write_fd(void *context, const void *data, size_t size, struct error *err)
{
    return io_write(*(const int *)context, data, size, err);
}

struct sink sink_to_fd(const int *fd)
{
    return (struct sink){ write_fd, (void *)fd };
}

static bool write_buffer(void *context, const void *data, size_t size, struct error *err)
{
    (void)err;
    buffer_add(context, data, size);
    return true;
}

struct sink sink_to_buffer(struct buffer *buffer)
{
    return (struct sink){ write_buffer, buffer };
}

bool sink_write(struct sink sink, const void *data, size_t size, struct error *err)
{
    return sink.write(sink.context, data, size, err);
}

bool sink_write_fd(struct sink sink, int fd, struct error *err)
{
    char chunk[CHUNK];

    for (;;) {
        ssize_t got = read(fd, chunk, sizeof chunk);

        if (got == 0)
            return true;
        if (got < 0 && errno != EINTR)
            return error_errno(err, "read");
        if (got < 0 ? !interrupt_check(err) : !sink_write(sink, chunk, (size_t)got, err))
            return false;
    }
}
