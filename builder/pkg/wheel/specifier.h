#pragma once

#include "base/error.h"
#include "pkg/wheel/pep440.h"

enum specifier_operator {
    SPECIFIER_IDENTICAL, /* === */
    SPECIFIER_EQUAL,
    SPECIFIER_NOT_EQUAL,
    SPECIFIER_COMPATIBLE, /* ~= */
    SPECIFIER_AT_MOST,
    SPECIFIER_AT_LEAST,
    SPECIFIER_BELOW,
    SPECIFIER_ABOVE,
};

/* One clause, such as ">=1.16". */
struct specifier {
    enum specifier_operator relation;
    struct pep440 version; /* after "===", only its text need be set */
    bool is_prefix;        /* it ends in ".*" */
};

/* Clauses that must all hold. None admits any version. */
struct specifiers {
    VEC_OF(struct specifier);
};

/* Takes clauses between commas. Anything else is ERR_RECIPE. */
MUST_CHECK bool specifiers_parse(struct arena *arena, const char *text, struct specifiers *out,
                                 struct error *err);
const char *specifiers_format(struct arena *arena, struct specifiers specifiers);

/* Pre-releases match like any version: leaving them out is the resolver's choice. */
bool specifiers_match(struct specifiers specifiers, const struct pep440 *version);
/* Text that is no version matches "===" clauses alone. */
bool specifiers_match_text(struct specifiers specifiers, const char *text);
/* Whether a clause asks for a pre-release, as ">=2.0rc1" does. */
bool specifiers_name_prerelease(struct specifiers specifiers);
/* Whether a clause is "===", or "==" with no wildcard. */
bool specifiers_are_exact(struct specifiers specifiers);
