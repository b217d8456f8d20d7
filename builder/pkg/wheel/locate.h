#pragma once

#include "lock/lock.h"
#include "recipe/recipe.h"
#include "store/fetch.h"

/* Sets the origin and path of the download for a locked wheel or sdist. The lock names only an
 * index and PROJECT/FILE, because each mirror keeps files elsewhere, so this asks the index, unless
 * the store has the file already. */
MUST_CHECK bool wheel_locate(struct fetcher *fetcher, const struct recipe *recipe,
                             const struct lock_entry *entry, struct arena *arena,
                             struct download *download, struct error *err);
