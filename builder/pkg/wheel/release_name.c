#include "pkg/wheel/release_name.h"

#include <ctype.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>

#include "base/text.h"
#include "pkg/wheel/project_name.h"

/* Splits at the separator. An empty part gives an empty list. */
static struct strings split_strictly(struct arena *arena, const char *text, const char *separator)
{
    struct strings parts = strings_split(arena, text, separator);

    return text_equal(strings_join(arena, parts, separator), text) ? parts : (struct strings){ 0 };
}

static bool parse_wheel(struct arena *arena, const char *stem, struct release_name *out)
{
    struct strings parts = split_strictly(arena, stem, "-");

    if (parts.count != 5 && parts.count != 6)
        return false;

    const char **tags = parts.items + parts.count - 3;
    out->is_wheel = true;
    out->project = parts.items[0];
    out->build = parts.count == 6 ? parts.items[2] : "";
    out->pythons = split_strictly(arena, text_lower(arena, tags[0]), ".");
    out->abis = split_strictly(arena, text_lower(arena, tags[1]), ".");
    out->platforms = split_strictly(arena, text_lower(arena, tags[2]), ".");
    VEC_EACH (python, out->pythons)
        if (isdigit((unsigned char)**python) || strpbrk(*python, "+!"))
            return false;
    return out->pythons.count && out->abis.count && out->platforms.count &&
           !strstr(out->project, "__") && (!*out->build || isdigit((unsigned char)*out->build)) &&
           pep440_parse(arena, parts.items[1], &out->version);
}

static bool parse_sdist(struct arena *arena, const char *stem, struct release_name *out)
{
    const char *dash = strrchr(stem, '-');

    if (!dash)
        return false;
    out->project = arena_copy(arena, stem, (size_t)(dash - stem));
    return pep440_parse(arena, dash + 1, &out->version);
}

bool release_name_parse(struct arena *arena, const char *file_name, struct release_name *out)
{
    static const char *const endings[] = {
        ".whl", ".tar.gz", ".zip", ".tgz", ".tar.bz2", ".tar.xz"
    };
    struct release_name name = { .build = "" };

    /* The name goes into paths and lists, so it may hold nothing that the formats do not need. */
    if (strlen(file_name) > NAME_MAX)
        return false;
    for (const char *at = file_name; *at; at++)
        if (!isalnum((unsigned char)*at) && !strchr("-_.+!", *at))
            return false;

    for (size_t i = 0; i < COUNT_OF(endings); i++) {
        if (!text_ends(file_name, endings[i]))
            continue;

        const char *stem = arena_copy(arena, file_name, strlen(file_name) - strlen(endings[i]));
        if (!(i == 0 ? parse_wheel : parse_sdist)(arena, stem, &name) ||
            !project_name_is_valid(name.project))
            return false;
        name.project = project_name_normalize(arena, name.project);
        *out = name;
        return true;
    }
    return false;
}

int release_name_compare_builds(const struct release_name *a, const struct release_name *b)
{
    char *a_rest, *b_rest;
    unsigned long long a_number = strtoull(a->build, &a_rest, 10);
    unsigned long long b_number = strtoull(b->build, &b_rest, 10);

    if (!*a->build || !*b->build)
        return strcmp(a->build, b->build);
    return a_number != b_number ? (a_number > b_number ? 1 : -1) : strcmp(a_rest, b_rest);
}
