#pragma once

#include "base/arch.h"
#include "base/arena.h"

/* A manylinux policy: the libraries and symbol versions that a portable binary may expect. */
struct policy {
    const char *name;
    const char *glibc;
    const struct arch *arch;
    const struct policy_limits *limits;
};

/* Takes manylinux1, manylinux2010, manylinux2014 and manylinux_X_Y, with or without "_ARCH" at the
 * end. False for anything else, and for a policy that is older than the architecture. */
bool policy_find(const char *name, const struct arch *arch, struct arena *arena,
                 struct policy *out);
/* The architecture's policies from the oldest on. False after the last. */
bool policy_at(size_t index, const struct arch *arch, struct arena *arena, struct policy *out);

bool policy_allows_library(const struct policy *policy, const char *soname);
/* A version such as "GLIBCXX_3.4.20", of one of those libraries. */
bool policy_allows_version(const struct policy *policy, const char *version);
