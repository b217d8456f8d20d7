#pragma once

#include "base/error.h"
#include "base/vec.h"

/* Finds which of a list of changes turns a pass into a failure. */

enum search_verdict { SEARCH_PASSES, SEARCH_FAILS, SEARCH_UNTESTABLE };

struct search {
    size_t count;
    /* For each change, a number that it shares with those that usually must go with it. Equal
     * numbers are adjacent. What others depend on should come first. */
    const size_t *groups;
    /* Tries the changes for which `applied` is true. */
    bool (*test)(void *context, const bool *applied, enum search_verdict *out, struct error *err);
    void *context;
};

struct search_indexes {
    VEC_OF(size_t);
};

/* Takes it as known that no change passes and all of them fail. Gives one change, or several that
 * could not be tried apart, such that some passing set fails once they are added. */
MUST_CHECK bool search_run(const struct search *search, struct arena *arena,
                           struct search_indexes *out, struct error *err);
