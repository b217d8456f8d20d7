#include "pkg/wheel/pep440.h"

#include <ctype.h>
#include <string.h>

#include "base/text.h"

static const char digits[] = "0123456789";

static bool is_separator(char byte)
{
    return byte == '.' || byte == '-' || byte == '_';
}

/* The size of the character at `at` if Python counts it as white space, else 0. */
static size_t space_size(const char *at)
{
    static const char *const wide[] = { "\u00a0", "\u1680", "\u2028", "\u2029",
                                        "\u202f", "\u205f", "\u3000" };

    if (isspace((unsigned char)*at))
        return 1;
    for (size_t i = 0; i < COUNT_OF(wide); i++)
        if (text_starts(at, wide[i]))
            return strlen(wide[i]);
    return text_starts(at, "\xe2\x80") && (unsigned char)(at[2] - 0x80) <= 0x0a ? 3 : 0;
}

static const char *skip_spaces(const char *at)
{
    for (size_t size; (size = space_size(at));)
        at += size;
    return at;
}

/* A number that is too large stays unread, so the version as a whole fails. */
static bool take_number(const char **at, uint64_t *out)
{
    size_t length = strspn(*at, digits);
    uint64_t value = 0;

    for (size_t i = 0; i < length; i++)
        if (__builtin_mul_overflow(value, 10, &value) ||
            __builtin_add_overflow(value, (*at)[i] - '0', &value))
            return false;
    *at += length;
    *out = value;
    return length > 0;
}

/* A word with an optional number, and an optional separator before each. */
static bool take_suffix(const char **at, const char *word, uint64_t *out_number)
{
    const char *rest = text_after(*at + is_separator(**at), word);

    if (!rest)
        return false;
    *at = rest + is_separator(*rest);
    take_number(at, out_number);
    return true;
}

static void take_suffixes(const char **at, struct pep440 *version)
{
    /* A word comes before those that it starts with. */
    static const struct {
        const char *word;
        enum pep440_phase phase;
    } phases[] = {
        { "alpha", PEP440_ALPHA },  { "a", PEP440_ALPHA },           { "beta", PEP440_BETA },
        { "b", PEP440_BETA },       { "preview", PEP440_CANDIDATE }, { "pre", PEP440_CANDIDATE },
        { "rc", PEP440_CANDIDATE }, { "c", PEP440_CANDIDATE },
    };

    for (size_t i = 0; i < COUNT_OF(phases) && version->phase == PEP440_FINAL; i++)
        if (take_suffix(at, phases[i].word, &version->pre))
            version->phase = phases[i].phase;

    if (**at == '-' && isdigit((unsigned char)(*at)[1])) {
        ++*at;
        version->is_post = take_number(at, &version->post);
    } else {
        version->is_post = take_suffix(at, "post", &version->post) ||
                           take_suffix(at, "rev", &version->post) ||
                           take_suffix(at, "r", &version->post);
    }
    version->is_dev = take_suffix(at, "dev", &version->dev);
}

static bool take_local(struct arena *arena, const char **at, struct strings *out)
{
    do {
        const char *start = ++*at;

        while (isalnum((unsigned char)**at))
            ++*at;
        if (*at == start)
            return false;
        if (start + strspn(start, digits) == *at)
            while (*start == '0' && start + 1 < *at)
                start++;
        strings_add(arena, out, arena_copy(arena, start, (size_t)(*at - start)));
    } while (is_separator(**at));
    return true;
}

bool pep440_parse(struct arena *arena, const char *text, struct pep440 *out)
{
    struct pep440 version = { .text = arena_strdup(arena, text), .phase = PEP440_FINAL };
    const char *at = skip_spaces(text_lower(arena, text));
    uint64_t number = 0;

    at += *at == 'v';
    if (at[strspn(at, digits)] == '!') {
        if (!take_number(&at, &version.epoch))
            return false;
        at++;
    }
    for (bool more = true; more; at += more) {
        if (!take_number(&at, &number))
            return false;
        VEC_PUSH(arena, &version.release, number);
        more = at[0] == '.' && isdigit((unsigned char)at[1]);
    }
    take_suffixes(&at, &version);
    if ((*at == '+' && !take_local(arena, &at, &version.local)) || *skip_spaces(at))
        return false;
    *out = version;
    return true;
}

const char *pep440_format(struct arena *arena, const struct pep440 *version)
{
    static const char *const phases[] = { "a", "b", "rc" };
    AUTO_BUFFER struct buffer out = { 0 };

    if (version->epoch)
        buffer_printf(&out, "%ju!", (uintmax_t)version->epoch);
    for (size_t i = 0; i < version->release.count; i++)
        buffer_printf(&out, "%s%ju", i ? "." : "", (uintmax_t)version->release.items[i]);
    if (version->phase != PEP440_FINAL)
        buffer_printf(&out, "%s%ju", phases[version->phase], (uintmax_t)version->pre);
    if (version->is_post)
        buffer_printf(&out, ".post%ju", (uintmax_t)version->post);
    if (version->is_dev)
        buffer_printf(&out, ".dev%ju", (uintmax_t)version->dev);
    if (version->local.count)
        buffer_printf(&out, "+%s", strings_join(arena, version->local, "."));
    return buffer_copy(&out, arena);
}

uint64_t pep440_part(const struct pep440 *version, size_t index)
{
    return index < version->release.count ? version->release.items[index] : 0;
}

bool pep440_is_prerelease(const struct pep440 *version)
{
    return version->phase != PEP440_FINAL || version->is_dev;
}

static int order(uint64_t a, uint64_t b)
{
    return (a > b) - (a < b);
}

/* 1.0.dev1 comes before 1.0a1, while 1.0.post1.dev1 comes after 1.0. */
static uint64_t phase_rank(const struct pep440 *version)
{
    bool is_early = version->phase == PEP440_FINAL && version->is_dev && !version->is_post;

    return is_early ? 0 : 1 + (uint64_t)version->phase;
}

/* Numbers come after words. */
static int compare_local_part(const char *a, const char *b)
{
    bool a_is_number = !a[strspn(a, digits)], b_is_number = !b[strspn(b, digits)];

    if (a_is_number != b_is_number)
        return order(a_is_number, b_is_number);
    if (a_is_number && strlen(a) != strlen(b))
        return order(strlen(a), strlen(b));
    return strcmp(a, b);
}

int pep440_compare(const struct pep440 *a, const struct pep440 *b)
{
    const uint64_t suffixes[][2] = {
        { phase_rank(a), phase_rank(b) }, { a->pre, b->pre },
        { a->is_post, b->is_post },       { a->post, b->post },
        { !a->is_dev, !b->is_dev },       { a->dev, b->dev },
    };
    int result = order(a->epoch, b->epoch);

    for (size_t i = 0; !result && (i < a->release.count || i < b->release.count); i++)
        result = order(pep440_part(a, i), pep440_part(b, i));
    for (size_t i = 0; !result && i < COUNT_OF(suffixes); i++)
        result = order(suffixes[i][0], suffixes[i][1]);
    for (size_t i = 0; !result && i < a->local.count && i < b->local.count; i++)
        result = compare_local_part(a->local.items[i], b->local.items[i]);
    return result ? result : order(a->local.count, b->local.count);
}
