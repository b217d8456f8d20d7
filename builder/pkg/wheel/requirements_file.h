#pragma once

#include "pkg/wheel/wishes.h"

/* Adds what a pip requirements file says, and what the files that it includes say. */
MUST_CHECK bool requirements_file_read(const char *path, struct arena *arena, struct wishes *wishes,
                                       struct error *err);
/* Adds one requirement, which may also be the path or URL of a distribution. `dir` is what a
 * relative path starts from. The result is valid until the next is added. */
MUST_CHECK bool requirements_file_add(const char *text, const char *dir, const char *where,
                                      struct arena *arena, struct wishes *wishes,
                                      struct requirement **out, struct error *err);
