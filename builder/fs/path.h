#pragma once

#include "base/error.h"
#include "base/list.h"

/* Text operations on paths. None looks at the disk. */

/* An absolute `path` is returned as it is. Never use this to put an untrusted path under a root:
 * that is what fs/tree.h is for. */
const char *path_join(struct arena *arena, const char *base, const char *path);
/* "." for a bare name. */
const char *path_dir(struct arena *arena, const char *path);
const char *path_leaf(const char *path);
/* Drops "." and repeated slashes, and resolves ".." as text. */
const char *path_normalize(struct arena *arena, const char *path);
/* What follows `dir` and a slash, "" for `dir` itself, and NULL for a path elsewhere. */
const char *path_under(const char *path, const char *dir);

/* The name of an archive member as "usr/bin/env", or "." for the root. A "..", a control character,
 * an empty or an overlong name is ERR_INTEGRITY. */
MUST_CHECK bool path_clean_member(struct arena *arena, const char *name, const char **out,
                                  struct error *err);
