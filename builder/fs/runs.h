#pragma once

#include "base/pool.h"
#include "fs/entry.h"
#include "fs/tree.h"

/* Files that follow each other in a manifest and are in one folder, which is then opened once. */
struct file_run {
    const char *folder;
    const struct entry *first;
    size_t count;
};

struct file_runs {
    VEC_OF(struct file_run);
    struct tree from, into;
};

void file_runs_add(struct file_runs *runs, const struct entry *entry, struct arena *arena);
/* Calls the task with `runs` and each index, in parallel. */
MUST_CHECK bool file_runs_each(struct file_runs *runs, pool_task *task, struct error *err);
