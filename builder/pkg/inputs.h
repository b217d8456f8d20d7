#pragma once

#include "lock/lock.h"
#include "recipe/recipe.h"
#include "store/fetch.h"

/* fetch_all() for locked entries, each from the origin that the recipe gives its repository. */
MUST_CHECK bool inputs_fetch(struct fetcher *fetcher, const struct recipe *recipe,
                             const struct lock_target *locked, struct lock_entries entries,
                             unsigned jobs, fetch_consumer *consume, void *context,
                             struct error *err);
MUST_CHECK bool inputs_open(struct fetcher *fetcher, const struct recipe *recipe,
                            const struct lock_target *locked, const struct lock_entry *entry,
                            int *out_fd, struct error *err);
