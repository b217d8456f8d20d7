#include "cli/output.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/text.h"

void output_json(const json_t *value)
{
    AUTO_ARENA struct arena *arena = arena_new();
    struct span text = json_format(value, arena);

    (void)fwrite(text.data, 1, text.size, stdout);
}

void output_line(const char *fmt, ...)
{
    AUTO_BUFFER struct buffer line = { 0 };
    char *text = NULL;
    va_list arguments;

    va_start(arguments, fmt);
    int size = vasprintf(&text, fmt, arguments);
    va_end(arguments);
    if (size < 0)
        abort();
    text_add_printable(&line, text);
    free(text);
    puts(buffer_text(&line));
}
