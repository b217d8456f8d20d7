#pragma once

#include "pkg/wheel/metadata.h"

/* What a source distribution declares, read without running any of it. */
struct sdist {
    struct metadata metadata;
    bool declares_build; /* false for one with a setup.py alone, which gets setuptools and wheel */
    struct strings build_requires;
    const char *backend;
    struct strings backend_path;
};

/* From the start of an open tar or zip file. */
MUST_CHECK bool sdist_read(int fd, const char *project, struct arena *arena, struct sdist *out,
                           struct error *err);
