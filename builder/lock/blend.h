#pragma once

#include "lock/changes.h"

/* The targets that lie between two locked ones. */
struct blend {
    const struct lock_target *before, *after;
    /* Additions, then new versions, then removals; within each, what others brought in comes first,
     * and changes of one source package are adjacent. */
    struct lock_changes changes;
    size_t *groups; /* for each change, a number that those of its source package share */
};

/* Only the named sections are compared, and only they are in a blend's targets. */
struct blend blend_new(const struct lock_target *before, const struct lock_target *after,
                       struct strings sections, struct arena *arena);
/* `before`, with each change for which `applied` is true. */
struct lock_target blend_apply(const struct blend *blend, const bool *applied, struct arena *arena);
