#pragma once

#include "base/list.h"

enum pep440_phase { PEP440_ALPHA, PEP440_BETA, PEP440_CANDIDATE, PEP440_FINAL };

/* A Python project's version. Each number must fit in 64 bits. */
struct pep440 {
    const char *text; /* as it was written */
    uint64_t epoch;
    VEC(uint64_t) release;
    enum pep440_phase phase;
    bool is_post, is_dev;
    uint64_t pre, post, dev;
    struct strings local; /* in lower case, numbers without leading zeros */
};

/* False for text that is no version. */
MUST_CHECK bool pep440_parse(struct arena *arena, const char *text, struct pep440 *out);
/* The normal form: "1.0-RC.1" gives "1.0rc1". */
const char *pep440_format(struct arena *arena, const struct pep440 *version);
int pep440_compare(const struct pep440 *a, const struct pep440 *b);
bool pep440_is_prerelease(const struct pep440 *version);
/* A number of the release, which goes on with zeros. */
uint64_t pep440_part(const struct pep440 *version, size_t index);
