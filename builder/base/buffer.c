#include "base/buffer.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

struct span span_of(const char *text)
{
    return (struct span){ text, strlen(text) };
}

void buffer_release(struct buffer *buffer)
{
    free(buffer->data);
    *buffer = (struct buffer){ 0 };
}

char *buffer_reserve(struct buffer *buffer, size_t size)
{
    if (!buffer->data || buffer->size + size >= buffer->capacity) {
        size_t needed = buffer->size + size + 64;

        buffer->capacity = needed > buffer->capacity * 2 ? needed : buffer->capacity * 2;
        buffer->data = memory_resize(buffer->data, buffer->capacity);
        buffer->data[buffer->size] = '\0';
    }
    return buffer->data + buffer->size;
}

void buffer_truncate(struct buffer *buffer, size_t size)
{
    buffer->size = size;
    if (buffer->data)
        buffer->data[size] = '\0';
}

void buffer_add(struct buffer *buffer, const void *data, size_t size)
{
    if (size == 0)
        return;
    memcpy(buffer_reserve(buffer, size), data, size);
    buffer_truncate(buffer, buffer->size + size);
}

void buffer_add_text(struct buffer *buffer, const char *text)
{
    buffer_add(buffer, text, strlen(text));
}

void buffer_add_char(struct buffer *buffer, char byte)
{
    buffer_add(buffer, &byte, 1);
}

void buffer_printf(struct buffer *buffer, const char *fmt, ...)
{
    va_list args;

    va_start(args, fmt);
    int length = vsnprintf(NULL, 0, fmt, args);
    va_end(args);
    if (length <= 0)
        return;

    va_start(args, fmt);
    vsnprintf(buffer_reserve(buffer, (size_t)length), (size_t)length + 1, fmt, args);
    va_end(args);
    buffer->size += (size_t)length;
}

void buffer_add_tail(struct buffer *buffer, const void *data, size_t size, size_t limit)
{
    buffer_add(buffer, data, size);
    if (buffer->size > limit) {
        memmove(buffer->data, buffer->data + buffer->size - limit, limit);
        buffer_truncate(buffer, limit);
    }
}

const char *buffer_text(const struct buffer *buffer)
{
    return buffer->data ? buffer->data : "";
}

struct span buffer_span(const struct buffer *buffer)
{
    return (struct span){ buffer_text(buffer), buffer->size };
}

char *buffer_copy(const struct buffer *buffer, struct arena *arena)
{
    return arena_copy(arena, buffer->data, buffer->size);
}
