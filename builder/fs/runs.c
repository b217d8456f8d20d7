#include "fs/runs.h"

#include <fcntl.h>
#include <string.h>

#include "base/pool.h"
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

struct visit {
    struct file_runs runs;
    struct tree from, into;
    run_file_task *task;
};

static bool open_folder(struct tree tree, const struct file_run *run, int *out, struct error *err)
{
    *out = tree_open_fd(tree, run->folder, O_PATH | O_DIRECTORY);
    return *out >= 0 || error_errno(err, "open the folder of '%s'", run->first->path);
}

static bool visit_run(void *context, size_t index, struct error *err)
{
    const struct visit *visit = context;
    const struct file_run *run = &visit->runs.items[index];
    AUTO_FD int from = -1;
    AUTO_FD int into = -1;

    if (!open_folder(visit->from, run, &from, err) ||
        (visit->into.fd >= 0 && !open_folder(visit->into, run, &into, err)))
        return false;
    for (const struct entry *entry = run->first; entry < run->first + run->count; entry++) {
        if (!visit->task(&(struct run_file){ entry, path_leaf(entry->path), from, into }, err))
            return false;
    }
    return true;
}

bool file_runs_each(struct file_runs runs, struct tree from, struct tree into, run_file_task *task,
                    struct error *err)
{
    struct visit visit = { runs, from, into, task };
    unsigned cpus = pool_cpu_count();

    return pool_run(cpus < MAX_JOBS ? cpus : MAX_JOBS, runs.count, visit_run, &visit, err);
}
