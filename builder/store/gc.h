#pragma once

#include "store/store.h"

/* What to remove. Whatever a live process has pinned stays, and so do workspaces. */
struct gc_policy {
    int64_t unused_s;   /* all that has not been used for this long */
    uint64_t most_size; /* and then the least recently used, until the rest is no larger */
    bool caches;        /* the folders that recipes name under `caches`, whatever their age */
    bool dry_run;
};

struct gc_result {
    uint64_t removed_count, removed_size;
    uint64_t kept_count, kept_size;
    uint64_t busy_count; /* of those kept, what would have gone but is in use */
};

MUST_CHECK bool store_gc(struct store *store, struct gc_policy policy, struct gc_result *out,
                         struct error *err);
