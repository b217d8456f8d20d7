#pragma once

#include "base/arch.h"
#include "pkg/wheel/specifier.h"

/* One entry of rootfs/known-bad.yaml. */
struct known_bad {
    const char *project; /* normalized */
    struct specifiers versions;
    const struct arch *arch; /* NULL for all */
    const char *reason, *fix, *link;
};

struct known_bad_list {
    VEC_OF(struct known_bad);
};

MUST_CHECK bool known_bad_load(struct arena *arena, struct known_bad_list *out, struct error *err);
/* Takes the project's name in any spelling. NULL when nothing is known against this wheel. */
const struct known_bad *known_bad_find(struct known_bad_list list, const char *project,
                                       const char *version, const struct arch *arch);
