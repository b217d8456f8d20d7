#include "pkg/wheel/requirement.h"

#include <string.h>

#include "base/text.h"
#include "pkg/wheel/marker.h"
#include "pkg/wheel/project_name.h"

static const char *skip_spaces(const char *at)
{
    return at + strspn(at, " \t");
}

static const char *take_name(struct arena *arena, const char **at)
{
    const char *start = skip_spaces(*at);
    size_t length = project_name_length(start);

    *at = skip_spaces(start + length);
    return length ? project_name_normalize(arena, arena_copy(arena, start, length)) : NULL;
}

static bool take_extras(struct arena *arena, const char **at, struct strings *out,
                        struct error *err)
{
    if (*skip_spaces(*at + 1) == ']') {
        *at = skip_spaces(*at + 1);
    } else {
        do {
            ++*at;
            const char *extra = take_name(arena, at);
            if (!extra)
                return error_set(err, ERR_RECIPE, "an extra's name is missing");
            strings_add(arena, out, extra);
        } while (**at == ',');
    }
    if (**at != ']')
        return error_set(err, ERR_RECIPE, "the extras need commas between them and a closing ']'");
    *at = skip_spaces(*at + 1);
    strings_sort(out);
    return true;
}

static bool take_specifiers(struct arena *arena, const char **at, struct specifiers *out,
                            struct error *err)
{
    bool enclosed = **at == '(';
    const char *start = *at + enclosed;
    size_t length = strcspn(start, enclosed ? ")" : ";");

    if (enclosed && !start[length])
        return error_set(err, ERR_RECIPE, "a closing ')' is missing");
    *at = start + length + enclosed;
    return specifiers_parse(arena, arena_copy(arena, start, length), out, err);
}

static bool parse(struct arena *arena, const char *at, struct requirement *out, struct error *err)
{
    if (strpbrk(at, "\r\n"))
        return error_set(err, ERR_RECIPE, "it has a line break");
    out->name = take_name(arena, &at);
    if (!out->name)
        return error_set(err, ERR_RECIPE, "it must start with a project's name");
    if (*at == '[' && !take_extras(arena, &at, &out->extras, err))
        return false;

    if (*at == '@') {
        at = skip_spaces(at + 1);
        size_t length = strcspn(at, " \t");
        if (!length)
            return error_set(err, ERR_RECIPE, "a URL must follow the '@'");
        out->url = arena_copy(arena, at, length);
        at += length;
    } else if (strstr(arena_copy(arena, at, strcspn(at, ";")), "://")) {
        return error_set(err, ERR_RECIPE, "write a URL as 'NAME @ URL'");
    } else if (!take_specifiers(arena, &at, &out->specifiers, err)) {
        return false;
    }

    at = skip_spaces(at);
    if (*at == ';') {
        out->marker = text_trim(arena, at + 1);
        return marker_check(out->marker, err);
    }
    return !*at || error_set(err, ERR_RECIPE, "only a ';' and a marker may follow");
}

bool requirement_parse(struct arena *arena, const char *text, struct requirement *out,
                       struct error *err)
{
    struct requirement parsed = { 0 };

    if (!parse(arena, text, &parsed, err)) {
        const char *url = strstr(text, "://");

        return error_wrap(err, "bad requirement '%.*s%s'", url ? (int)(url - text) : 200, text,
                          url ? "://..." : "");
    }
    *out = parsed;
    return true;
}

const char *requirement_format(struct arena *arena, const struct requirement *requirement)
{
    bool has_extras = requirement->extras.count > 0;

    return arena_printf(arena, "%s%s%s%s%s", requirement->name, has_extras ? "[" : "",
                        strings_join(arena, requirement->extras, ","), has_extras ? "]" : "",
                        specifiers_format(arena, requirement->specifiers));
}

bool requirement_applies(const struct requirement *requirement, struct pairs environment,
                         const char *extra, bool *out_applies, struct error *err)
{
    *out_applies = true;
    return !requirement->marker ||
           marker_evaluate(requirement->marker, environment, extra, out_applies, err);
}
