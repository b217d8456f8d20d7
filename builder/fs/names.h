#pragma once

#include "base/arena.h"

/* Any text as one file name that is neither hidden nor special. Plain names stay as they are; the
 * others get a hash, so that different texts never share a name. */
const char *path_safe_name(struct arena *arena, const char *text);
/* The absolute path with every link resolved. NULL when it cannot be reached. */
const char *file_real_path(struct arena *arena, const char *path);
