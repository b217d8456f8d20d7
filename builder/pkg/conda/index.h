#pragma once

#include "lock/lock.h"
#include "net/origin.h"
#include "store/fetch.h"

/* conda-forge as a source of single packages. Nothing is solved: the caller picks builds. */

#define CONDA_ORIGIN "conda-forge"

struct conda_build {
    struct lock_entry entry; /* its notes have "build" */
    struct strings depends;  /* "libgcc 15.2.0 he0feb66_18", "__glibc >=2.17,<3.0.a0" */
    int64_t number, timestamp;
};

struct conda_builds {
    VEC_OF(struct conda_build);
};

/* The builds of these packages in one subdirectory, such as "noarch", the newest first. The index
 * is read as a stream, since the whole of it would take gigabytes. */
MUST_CHECK bool conda_index_find(struct fetcher *fetcher, const struct origin *origin,
                                 const char *subdir, struct strings names, struct arena *arena,
                                 struct conda_builds *out, struct error *err);

/* What follows the name in the build's dependency on it, or NULL if it has none. */
const char *conda_dependency(const struct conda_build *build, const char *name);
/* The build that an exact dependency names, or NULL. */
const struct conda_build *conda_find_exact(struct conda_builds builds, const char *name,
                                           const char *version_and_build);
