#pragma once

#include "base/arena.h"

/* Bytes that something else owns. Those from an arena or a buffer are followed by a NUL. */
struct span {
    const char *data;
    size_t size;
};

struct span span_of(const char *text);

/* Growing bytes on the heap, always followed by a NUL. A zeroed one is empty. */
struct buffer {
    char *data;
    size_t size, capacity;
};

void buffer_release(struct buffer *buffer);
#define AUTO_BUFFER CLEANUP(buffer_release)

/* Makes room for `size` more bytes and gives their place; buffer_truncate() then sets the size. */
char *buffer_reserve(struct buffer *buffer, size_t size);
void buffer_truncate(struct buffer *buffer, size_t size);
void buffer_add(struct buffer *buffer, const void *data, size_t size);
void buffer_add_text(struct buffer *buffer, const char *text);
void buffer_add_char(struct buffer *buffer, char byte);
PRINTF(2) void buffer_printf(struct buffer *buffer, const char *fmt, ...);
/* Appends, then drops the oldest bytes beyond `limit`. */
void buffer_add_tail(struct buffer *buffer, const void *data, size_t size, size_t limit);

/* Never NULL, and valid until the buffer changes. */
const char *buffer_text(const struct buffer *buffer);
struct span buffer_span(const struct buffer *buffer);
char *buffer_copy(const struct buffer *buffer, struct arena *arena);
