#pragma once

#include "pkg/wheel/pep440.h"

/* What the file name of a wheel or a source distribution says. */
struct release_name {
    const char *project; /* normalized */
    struct pep440 version;
    bool is_wheel;
    /* A wheel's build tag, "" for none, and the three parts of its compatibility tags. */
    const char *build;
    struct strings pythons, abis, platforms;
};

/* False for any other file, such as an egg or an installer. */
MUST_CHECK bool release_name_parse(struct arena *arena, const char *file_name,
                                   struct release_name *out);
/* Orders build tags: by number, then by the text after it. */
int release_name_compare_builds(const struct release_name *a, const struct release_name *b);
