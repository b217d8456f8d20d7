#pragma once

#include "base/buffer.h"
#include "base/error.h"
#include "base/list.h"

/* The package groups and environments of comps.xml. */

#define RPM_GROUPS_MOST_BYTES (64 * MIB)

struct rpm_group_member {
    const char *name;
    const char *condition; /* it is wanted only along with this package; NULL: always */
};

struct rpm_group_members {
    VEC_OF(struct rpm_group_member);
};

struct rpm_group {
    const char *id, *name;
    struct rpm_group_members members; /* without the optional ones */
    struct strings groups;            /* an environment's, by id */
};

/* Start from a zeroed struct with an arena. */
struct rpm_groups {
    struct arena *arena;
    VEC(struct rpm_group) all;
};

/* Adds a repository's comps.xml. */
MUST_CHECK bool rpm_groups_read(struct rpm_groups *groups, struct span text, struct error *err);

/* Adds the members of what has this id or English name, from all repositories. An unknown one is
 * ERR_RESOLVE. */
MUST_CHECK bool rpm_groups_expand(const struct rpm_groups *groups, const char *name,
                                  struct rpm_group_members *members, struct error *err);
