#include "format/deb822.h"

#include <string.h>
#include <strings.h>

static bool is_blank(char byte)
{
    return byte == ' ' || byte == '\t' || byte == '\r';
}

static bool is_space(char byte)
{
    return is_blank(byte) || byte == '\n';
}

static struct span between(const char *start, const char *end)
{
    return (struct span){ start, (size_t)(end - start) };
}

static const char *next_line(const char *at, const char *end)
{
    const char *line_end = memchr(at, '\n', (size_t)(end - at));

    return line_end ? line_end + 1 : end;
}

static bool line_is_empty(const char *at, const char *end)
{
    while (at < end && is_blank(*at))
        at++;
    return at == end || *at == '\n';
}

bool deb822_next_stanza(struct span *rest, struct span *out_stanza)
{
    if (rest->size == 0)
        return false;

    const char *at = rest->data, *end = at + rest->size;
    while (at < end && (*at == '#' || line_is_empty(at, end)))
        at = next_line(at, end);

    const char *start = at;
    while (at < end && !line_is_empty(at, end))
        at = next_line(at, end);
    *rest = between(at, end);
    if (at == start)
        return false;
    *out_stanza = between(start, at);
    return true;
}

/* The colon that ends the name on this line, or NULL when the line starts no field. */
static const char *find_colon(const char *line, const char *line_end)
{
    if (is_space(*line) || *line == '#' || *line == ':')
        return NULL;
    return memchr(line, ':', (size_t)(line_end - line));
}

bool deb822_next_field(struct span *rest, struct deb822_field *out)
{
    if (rest->size == 0)
        return false;

    const char *at = rest->data, *end = at + rest->size;
    while (at < end) {
        const char *start = at;
        at = next_line(at, end);
        const char *colon = find_colon(start, at);
        if (!colon)
            continue;
        while (at < end && (*at == ' ' || *at == '\t'))
            at = next_line(at, end);

        const char *value = colon + 1, *value_end = at;
        while (value < value_end && is_blank(*value))
            value++;
        while (value < value_end && is_space(value_end[-1]))
            value_end--;
        *out = (struct deb822_field){ between(start, colon), between(value, value_end),
                                      between(start, at) };
        *rest = between(at, end);
        return true;
    }
    *rest = between(end, end);
    return false;
}

bool deb822_is(const struct deb822_field *field, const char *name)
{
    return strlen(name) == field->name.size &&
           strncasecmp(field->name.data, name, field->name.size) == 0;
}

const char *deb822_get(struct span stanza, const char *name, struct arena *arena)
{
    struct deb822_field field;

    while (deb822_next_field(&stanza, &field))
        if (deb822_is(&field, name))
            return arena_copy(arena, field.value.data, field.value.size);
    return NULL;
}

struct pairs deb822_fields(struct span stanza, struct arena *arena)
{
    struct pairs fields = { 0 };
    struct deb822_field field;

    while (deb822_next_field(&stanza, &field))
        VEC_PUSH(arena, &fields,
                 (struct pair){ arena_copy(arena, field.name.data, field.name.size),
                                arena_copy(arena, field.value.data, field.value.size) });
    return fields;
}

bool deb822_check(struct span text, struct error *err)
{
    if (text.size == 0)
        return true;

    const char *end = text.data + text.size;
    bool in_field = false;
    size_t number = 1;
    for (const char *at = text.data, *next; at < end; at = next, number++) {
        next = next_line(at, end);
        if (memchr(at, '\0', (size_t)(next - at)))
            return error_set(err, ERR_INTEGRITY, "line %zu holds a NUL byte", number);
        if (line_is_empty(at, next))
            in_field = false;
        else if (find_colon(at, next))
            in_field = true;
        else if (*at != '#' && !(in_field && is_blank(*at)))
            return error_set(err, ERR_INTEGRITY, "line %zu is not of the form 'Name: value'",
                             number);
    }
    return true;
}

/* Skips white space, then takes what comes before the next white space or stop character. */
static struct span take_word(const char **at, const char *end, const char *stops)
{
    while (*at < end && is_space(**at))
        ++*at;

    const char *start = *at;
    while (*at < end && !is_space(**at) && !strchr(stops, **at))
        ++*at;

    struct span word = between(start, *at);
    while (*at < end && is_space(**at))
        ++*at;
    return word;
}

static void take_version(const char **at, const char *end, struct deb822_relation *out)
{
    while (*at < end && is_space(**at))
        ++*at;

    const char *start = *at;
    while (*at < end && (**at == '<' || **at == '=' || **at == '>'))
        ++*at;
    out->relation = between(start, *at);
    out->version = take_word(at, end, "),|");

    /* Spellings that dpkg still accepts. */
    if (out->relation.size == 0)
        out->relation = span_of("=");
    else if (out->relation.size == 1 && *start != '=')
        out->relation = span_of(*start == '<' ? "<=" : ">=");
}

bool deb822_next_relation(struct span *rest, struct deb822_relation *out)
{
    while (rest->size > 0) {
        const char *at = rest->data, *end = at + rest->size;
        struct deb822_relation found = { .name = take_word(&at, end, ",|(:[<") };

        if (at < end && *at == ':') {
            at++;
            found.arch = take_word(&at, end, ",|([<");
        }
        if (at < end && *at == '(') {
            at++;
            take_version(&at, end, &found);
        }
        while (at < end && *at != ',' && *at != '|')
            at++;
        if (at < end)
            found.or_next = *at++ == '|';
        *rest = between(at, end);
        if (found.name.size > 0) {
            *out = found;
            return true;
        }
    }
    return false;
}
