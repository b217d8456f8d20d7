#include "abi/version.h"

#include <stdlib.h>
#include <string.h>

#include "base/text.h"

/* From the ABI history in libstdc++'s manual. */
static const struct {
    const char *gcc, *glibcxx, *cxxabi;
} releases[] = {
    { "4.4.2", "3.4.13", "1.3.3" }, { "4.5", "3.4.14", "1.3.4" },   { "4.6.1", "3.4.16", "1.3.5" },
    { "4.7", "3.4.17", "1.3.6" },   { "4.8.3", "3.4.19", "1.3.7" }, { "4.9", "3.4.20", "1.3.8" },
    { "5.1", "3.4.21", "1.3.9" },   { "6.1", "3.4.22", "1.3.10" },  { "7.1", "3.4.23", "1.3.11" },
    { "7.2", "3.4.24", "1.3.11" },  { "8", "3.4.25", "1.3.11" },    { "9", "3.4.26", "1.3.12" },
    { "9.2", "3.4.27", "1.3.12" },  { "9.3", "3.4.28", "1.3.12" },  { "11", "3.4.29", "1.3.13" },
    { "12", "3.4.30", "1.3.13" },   { "13", "3.4.31", "1.3.14" },   { "13.2", "3.4.32", "1.3.14" },
    { "14", "3.4.33", "1.3.15" },   { "15", "3.4.34", "1.3.15" },
};

static bool is_digit(char byte)
{
    return byte >= '0' && byte <= '9';
}

static unsigned long long take_number(const char **text)
{
    char *end;

    if (!is_digit(**text))
        return 0;

    unsigned long long number = strtoull(*text, &end, 10);
    *text = *end == '.' ? end + 1 : "";
    return number;
}

int version_compare(const char *a, const char *b)
{
    while (is_digit(*a) || is_digit(*b)) {
        unsigned long long left = take_number(&a), right = take_number(&b);

        if (left != right)
            return left < right ? -1 : 1;
    }
    return 0;
}

const char *version_at(struct arena *arena, const char *text)
{
    size_t length = is_digit(*text) ? strspn(text, "0123456789.") : 0;

    while (length && text[length - 1] == '.')
        length--;
    return arena_copy(arena, text, length);
}

const char *version_in_family(const char *name, const char *family)
{
    const char *number = name ? text_after(name, family) : NULL;

    return number && is_digit(*number) ? number : NULL;
}

static const char *highest(const struct elf_file *file, const char *family, bool needed)
{
    const char *best = NULL;

    VEC_EACH (version, file->versions) {
        const char *number = version_in_family(version->name, family);

        if (number && (version->file != NULL) == needed &&
            (!best || version_compare(number, best) > 0))
            best = number;
    }
    return best;
}

const char *version_highest_defined(const struct elf_file *file, const char *family)
{
    return highest(file, family, false);
}

const char *version_highest_needed(const struct elf_file *file, const char *family)
{
    return highest(file, family, true);
}

bool version_parse_range(const char *text, const char *default_relation, struct arena *arena,
                         struct version_range *out)
{
    struct strings parts = strings_split(arena, text, ",");
    struct version_range range = { 0 };

    VEC_EACH (part, parts) {
        const char *bound = text_trim(arena, *part);
        size_t length = strspn(bound, "<>=!");
        const char *relation = length ? arena_copy(arena, bound, length) : default_relation;
        const char *version = text_trim(arena, bound + length);

        if (!strings_contain(STRINGS("==", "=", "!=", "<", "<=", ">", ">="), relation) ||
            !*version || !text_equal(version_at(arena, version), version))
            return false;
        VEC_PUSH(arena, &range, { relation, version });
    }
    *out = range;
    return range.count > 0;
}

bool version_in_range(const char *version, struct version_range range)
{
    VEC_EACH (bound, range) {
        int order = version_compare(version, bound->version);
        int sign = order < 0 ? '<' : order > 0 ? '>' : '=';

        if (text_equal(bound->relation, "!=") ? order == 0 : !strchr(bound->relation, sign))
            return false;
    }
    return true;
}

const char *version_glibcxx_of_gcc(const char *gcc)
{
    const char *glibcxx = "3.4";

    for (size_t i = 0; i < COUNT_OF(releases); i++)
        if (version_compare(gcc, releases[i].gcc) >= 0)
            glibcxx = releases[i].glibcxx;
    return glibcxx;
}

const char *version_gcc_for_glibcxx(const char *glibcxx)
{
    for (size_t i = 0; i < COUNT_OF(releases); i++)
        if (version_compare(releases[i].glibcxx, glibcxx) >= 0)
            return releases[i].gcc;
    return NULL;
}

const char *version_glibcxx_for_cxxabi(const char *cxxabi)
{
    for (size_t i = 0; i < COUNT_OF(releases); i++)
        if (version_compare(releases[i].cxxabi, cxxabi) >= 0)
            return releases[i].glibcxx;
    return NULL;
}
