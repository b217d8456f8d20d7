#include "fs/runs.h"

#include <string.h>

#include "fs/path.h"

/* More threads would only wait for the file system's locks. */
enum { MAX_JOBS = 4 };

void file_runs_add(struct file_runs *runs, const struct entry *entry, struct arena *arena)
{
    struct file_run *last = runs->count ? &runs->items[runs->count - 1] : NULL;
    size_t length = (size_t)(path_leaf(entry->path) - entry->path);

    if (last && last->first + last->count == entry &&
        path_leaf(last->first->path) == last->first->path + length &&
        strncmp(last->first->path, entry->path, length) == 0)
        last->count++;
    else
        VEC_PUSH(arena, runs, { path_dir(arena, entry->path), entry, 1 });
}

bool file_runs_each(struct file_runs *runs, pool_task *task, struct error *err)
{
    unsigned cpus = pool_cpu_count();

    return pool_run(cpus < MAX_JOBS ? cpus : MAX_JOBS, runs->count, task, runs, err);
}
