#include "pkg/wheel/specifier.h"

#include <string.h>
#include <strings.h>

#include "base/text.h"

/* In the order of enum specifier_operator, where each comes before those that it starts with. */
static const char *const operators[] = { "===", "==", "!=", "~=", "<=", ">=", "<", ">" };

/* What is wrong with a clause, or NULL. */
static const char *parse_clause(struct arena *arena, const char *text, struct specifier *out)
{
    size_t index = 0;

    while (index < COUNT_OF(operators) && !text_starts(text, operators[index]))
        index++;
    if (index == COUNT_OF(operators))
        return "it must start with ==, !=, <, <=, >, >=, ~= or ===";
    out->relation = (enum specifier_operator)index;

    char *version = text_trim(arena, text + strlen(operators[index]));
    if (out->relation == SPECIFIER_IDENTICAL) {
        if (!pep440_parse(arena, version, &out->version))
            out->version = (struct pep440){ .text = version, .phase = PEP440_FINAL };
        return strpbrk(version, " \t;)") ? "its version has a space, ';' or ')'" : NULL;
    }

    bool is_equality = out->relation == SPECIFIER_EQUAL || out->relation == SPECIFIER_NOT_EQUAL;
    out->is_prefix = text_ends(version, ".*");
    if (out->is_prefix)
        version[strlen(version) - 2] = '\0';
    if (strpbrk(version, " \t") || !pep440_parse(arena, version, &out->version))
        return "what follows the operator is no version";
    if (out->is_prefix && !is_equality)
        return "'.*' goes only with == and !=";
    if (out->is_prefix &&
        (pep440_is_prerelease(&out->version) || out->version.is_post || out->version.local.count))
        return "'.*' may follow only numbers";
    if (out->version.local.count && !is_equality)
        return "a '+' label goes only with == and !=";
    if (out->relation == SPECIFIER_COMPATIBLE && out->version.release.count < 2)
        return "~= needs at least two numbers";
    return NULL;
}

bool specifiers_parse(struct arena *arena, const char *text, struct specifiers *out,
                      struct error *err)
{
    struct strings clauses = strings_split(arena, text, ",");
    struct specifiers parsed = { 0 };

    VEC_EACH (clause, clauses) {
        const char *trimmed = text_trim(arena, *clause);
        const char *fault = *trimmed ? parse_clause(arena, trimmed, VEC_ADD(arena, &parsed)) : NULL;

        if (fault)
            return error_set(err, ERR_RECIPE, "'%s' is no version specifier: %s", trimmed, fault);
    }
    *out = parsed;
    return true;
}

const char *specifiers_format(struct arena *arena, struct specifiers specifiers)
{
    AUTO_BUFFER struct buffer out = { 0 };

    VEC_EACH (clause, specifiers)
        buffer_printf(&out, "%s%s%s%s", out.size ? "," : "", operators[clause->relation],
                      clause->version.text, clause->is_prefix ? ".*" : "");
    return buffer_copy(&out, arena);
}

static bool starts_alike(const struct pep440 *a, const struct pep440 *b, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (pep440_part(a, i) != pep440_part(b, i))
            return false;
    return a->epoch == b->epoch;
}

/* "<2.0" leaves out 2.0's own pre-releases. */
static bool is_below(const struct pep440 *version, struct pep440 bound)
{
    if (!pep440_is_prerelease(&bound))
        bound.is_dev = true;
    return pep440_compare(version, &bound) < 0;
}

/* ">2.0" leaves out 2.0's own post-releases. */
static bool is_above(struct pep440 version, const struct pep440 *bound)
{
    if (version.is_post && !bound->is_post && !bound->is_dev) {
        version.is_post = version.is_dev = false;
        version.post = version.dev = 0;
    }
    return pep440_compare(&version, bound) > 0;
}

static bool clause_matches(const struct specifier *clause, struct pep440 version)
{
    const struct pep440 *bound = &clause->version;

    if (!bound->local.count)
        version.local.count = 0;

    switch (clause->relation) {
    case SPECIFIER_IDENTICAL:
        return strcasecmp(version.text, bound->text) == 0;
    case SPECIFIER_EQUAL:
    case SPECIFIER_NOT_EQUAL:
        return (clause->relation == SPECIFIER_EQUAL) ==
               (clause->is_prefix ? starts_alike(&version, bound, bound->release.count)
                                  : pep440_compare(&version, bound) == 0);
    case SPECIFIER_COMPATIBLE:
        return pep440_compare(&version, bound) >= 0 &&
               starts_alike(&version, bound, bound->release.count - 1);
    case SPECIFIER_AT_MOST:
        return pep440_compare(&version, bound) <= 0;
    case SPECIFIER_AT_LEAST:
        return pep440_compare(&version, bound) >= 0;
    case SPECIFIER_BELOW:
        return is_below(&version, *bound);
    case SPECIFIER_ABOVE:
        return is_above(version, bound);
    }
    return false;
}

bool specifiers_match(struct specifiers specifiers, const struct pep440 *version)
{
    VEC_EACH (clause, specifiers)
        if (!clause_matches(clause, *version))
            return false;
    return true;
}

bool specifiers_match_text(struct specifiers specifiers, const char *text)
{
    AUTO_ARENA struct arena *scratch = arena_new();
    struct pep440 version;

    if (pep440_parse(scratch, text, &version))
        return specifiers_match(specifiers, &version);
    VEC_EACH (clause, specifiers)
        if (clause->relation != SPECIFIER_IDENTICAL || strcasecmp(text, clause->version.text) != 0)
            return false;
    return true;
}

bool specifiers_name_prerelease(struct specifiers specifiers)
{
    VEC_EACH (clause, specifiers)
        if (clause->relation != SPECIFIER_NOT_EQUAL && pep440_is_prerelease(&clause->version))
            return true;
    return false;
}

bool specifiers_are_exact(struct specifiers specifiers)
{
    VEC_EACH (clause, specifiers)
        if (clause->relation == SPECIFIER_IDENTICAL ||
            (clause->relation == SPECIFIER_EQUAL && !clause->is_prefix))
            return true;
    return false;
}
