#pragma once

#include "pkg/assembly.h"
#include "pkg/rpm/package.h"

/* A verified package, copied to where the sandbox can read it. */
struct rpm_staged {
    const char *file; /* its name in the staging folder */
    struct rpm_package package;
};

struct rpm_staging {
    struct tree folder;
    struct rpm_staged *items;
    size_t count;
};

/* The first stage of an installation: unpacks just enough for the image's own rpm to start, and
 * runs nothing. All that it writes is replaced when that rpm installs the same packages. */
MUST_CHECK bool rpm_bootstrap(struct assembly *assembly, const struct rpm_staging *staging,
                              struct error *err);
