#include "pkg/wheel/html.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "base/text.h"

#define SPACES " \t\r\n\f"

/* Reads the reference after an '&' and gives its end, or NULL for one that stays as it is. */
static const char *read_reference(const char *at, char *out)
{
    static const struct pair named[] = {
        { "amp;", "&" }, { "lt;", "<" }, { "gt;", ">" }, { "quot;", "\"" }, { "apos;", "'" },
    };

    for (size_t i = 0; i < COUNT_OF(named); i++) {
        if (text_starts(at, named[i].key)) {
            *out = named[i].value[0];
            return at + strlen(named[i].key);
        }
    }
    if (*at != '#')
        return NULL;

    bool is_hex = at[1] == 'x' || at[1] == 'X';
    char *end;
    unsigned long code = strtoul(at + 1 + is_hex, &end, is_hex ? 16 : 10);
    *out = (char)code;
    return *end == ';' && code >= ' ' && code < 0x7f ? end + 1 : NULL;
}

static const char *decode(struct arena *arena, const char *start, size_t length)
{
    char *text = arena_copy(arena, start, length);
    size_t size = 0;

    for (const char *at = text; *at;) {
        char byte;
        const char *end = *at == '&' ? read_reference(at + 1, &byte) : NULL;

        text[size++] = (char)(end ? byte : *at);
        at = end ? end : at + 1;
    }
    text[size] = '\0';
    return text;
}

static const char *take_word(struct arena *arena, const char **at)
{
    size_t length = 1 + strcspn(*at + 1, SPACES "=/>");
    const char *word = text_lower(arena, arena_copy(arena, *at, length));

    *at += length;
    return word;
}

static const char *take_value(struct arena *arena, const char **at)
{
    *at += strspn(*at, SPACES);
    if (**at != '=')
        return "";
    *at += 1 + strspn(*at + 1, SPACES);

    bool quoted = **at == '"' || **at == '\'';
    const char *start = *at + quoted;
    size_t length = strcspn(start, !quoted ? SPACES ">" : **at == '"' ? "\"" : "'");
    *at = start + length + (quoted && start[length]);
    return decode(arena, start, length);
}

bool html_next_tag(struct arena *arena, const char **at, struct html_tag *out)
{
    for (const char *next = *at; (next = strchr(next, '<'));) {
        if (text_starts(next, "<!--")) {
            next = strstr(next, "-->");
            if (!next)
                return false;
        } else if (isalpha((unsigned char)*++next)) {
            *out = (struct html_tag){ .name = take_word(arena, &next) };
            while (*(next += strspn(next, SPACES "/")) && *next != '>') {
                const char *name = take_word(arena, &next);

                VEC_PUSH(arena, &out->attributes, { name, take_value(arena, &next) });
            }
            *at = next;
            return true;
        }
    }
    return false;
}
