#pragma once

#include "pkg/assembly.h"

/* A recipe's `toolset`: a newer compiler under /opt/rh that links against the system's glibc and
 * libstdc++. Both calls do nothing for a recipe with none. */

/* Adds its C and C++ compilers to the requests. */
MUST_CHECK bool rpm_toolset_request(const struct recipe *recipe, struct arena *arena,
                                    struct package_requests *requests, struct error *err);
/* Puts the installed toolset first in the image's search paths. */
MUST_CHECK bool rpm_toolset_enable(struct assembly *assembly, struct error *err);
