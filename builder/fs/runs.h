#pragma once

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
};

/* One file, as a name in its folder of each tree. `into` is -1 where there is only one tree. */
struct run_file {
    const struct entry *entry;
    const char *name;
    int from, into;
};

typedef bool run_file_task(const struct run_file *file, struct error *err);

void file_runs_add(struct file_runs *runs, const struct entry *entry, struct arena *arena);
/* Calls the task for each file, with several runs in parallel. `into` may be TREE_NONE. */
MUST_CHECK bool file_runs_each(struct file_runs runs, struct tree from, struct tree into,
                               run_file_task *task, struct error *err);
