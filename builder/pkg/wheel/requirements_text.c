#include "pkg/wheel/requirements_text.h"

#include <iconv.h>
#include <stdlib.h>
#include <string.h>

#include "base/text.h"

static bool decode(struct span content, struct arena *arena, const char **out, struct error *err)
{
    if (text_starts(content.data, "\xff\xfe") || text_starts(content.data, "\xfe\xff")) {
        size_t left = content.size, room = 2 * content.size;
        char *from = (char *)content.data, *text = arena_alloc(arena, room + 1), *to = text;
        iconv_t converter = iconv_open("UTF-8", "UTF-16");

        if ((intptr_t)converter == -1)
            return error_errno(err, "convert UTF-16");
        iconv(converter, &from, &left, &to, &room);
        iconv_close(converter);
        if (left)
            return error_set(err, ERR_RECIPE, "it is not valid UTF-16\nSave it as UTF-8.");
        content = (struct span){ text, (size_t)(to - text) };
    }
    if (strlen(content.data) != content.size)
        return error_set(err, ERR_RECIPE, "it has NUL bytes\nSave it as UTF-8.");

    /* Files joined with `cat` have marks in the middle; text from web pages has no-break spaces. */
    *out = text_replace(arena, text_replace(arena, content.data, "\ufeff", ""), "\u00a0", " ");
    return true;
}

/* A '#' inside a word, as in a URL, starts no comment. */
static size_t length_without_comment(const char *line, size_t length)
{
    for (size_t i = 0; i < length; i++)
        if (line[i] == '#' && (i == 0 || line[i - 1] == ' ' || line[i - 1] == '\t'))
            return i;
    return length;
}

bool requirements_text_split(struct span content, struct arena *arena,
                             struct requirements_lines *out, struct error *err)
{
    AUTO_BUFFER struct buffer joined = { 0 };
    const char *at;
    unsigned first = 1;

    if (!decode(content, arena, &at, err))
        return false;
    for (unsigned number = 1; *at; number++) {
        size_t length = strcspn(at, "\r\n"), kept = length_without_comment(at, length);

        while (kept && (at[kept - 1] == ' ' || at[kept - 1] == '\t'))
            kept--;
        bool continues = kept && at[kept - 1] == '\\';
        buffer_add(&joined, at, kept - continues);
        at += length + (text_starts(at + length, "\r\n") ? 2 : at[length] != '\0');
        if (continues && *at)
            continue;

        const char *text = text_trim(arena, buffer_text(&joined));
        if (*text)
            VEC_PUSH(arena, out, { text, first });
        buffer_truncate(&joined, 0);
        first = number + 1;
    }
    return true;
}

bool requirements_text_words(const char *text, struct arena *arena, struct strings *out,
                             struct error *err)
{
    while (*(text += strspn(text, " \t"))) {
        AUTO_BUFFER struct buffer word = { 0 };
        char quote = '\0';

        for (; *text && (quote || !strchr(" \t", *text)); text++) {
            if (*text == quote)
                quote = '\0';
            else if (!quote && strchr("\"'", *text))
                quote = *text;
            else
                buffer_add_char(&word, *text);
        }
        if (quote)
            return error_set(err, ERR_RECIPE, "a closing quote is missing");
        strings_add(arena, out, buffer_copy(&word, arena));
    }
    return true;
}

const char *requirements_text_expand(struct arena *arena, const char *text)
{
    AUTO_BUFFER struct buffer out = { 0 };

    for (const char *start; (start = strstr(text, "${"));) {
        size_t length = strspn(start + 2, "ABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_");
        const char *value =
            start[2 + length] == '}' ? getenv(arena_copy(arena, start + 2, length)) : NULL;

        buffer_add(&out, text, (size_t)(start - text));
        buffer_add_text(&out, value ? value : "${");
        text = value ? start + length + 3 : start + 2;
    }
    buffer_add_text(&out, text);
    return buffer_copy(&out, arena);
}
