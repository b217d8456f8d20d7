#include "pkg/deb/staging.h"

#include "base/log.h"
#include "base/map.h"
#include "base/pool.h"
#include "base/task.h"
#include "fs/file.h"

#define PACKAGE_AREA "unpacked"

enum progress_state { AWAITED, OFFERED, TAKEN, STAGED };

struct item {
    struct staged_deb *package;
    enum progress_state state;
    bool is_listed; /* an earlier build unpacked it */
    struct file_list list;
};

struct deb_staging {
    struct assembly *assembly;
    struct shared_files files;
    struct task task;
    struct map by_path; /* a stage_path: its item */

    pthread_mutex_t mutex; /* guards the items' states and all that follows */
    pthread_cond_t changed;
    VEC(struct item) items;
    bool is_planned, is_stopping, has_failed;
    bool may_run_scripts; /* the installation has begun, and waits for no package */
    unsigned busy_workers;
    struct error failure;
};

static struct digest key_of(const struct staged_deb *package)
{
    AUTO_HASHER struct hasher *hasher = store_cache_hasher();

    hasher_add_field(hasher, digest_hex(package->locked->digest).text);
    return hasher_digest(hasher);
}

/* Scripts run one after another, so the build is soonest done if they never wait for a processor.
 * One worker therefore rests while they run, unless it is the last. A lower priority would starve
 * it on a busy host. */
static void give_way(void *context)
{
    struct deb_staging *staging = context;

    pthread_mutex_lock(&staging->mutex);
    while (staging->may_run_scripts && staging->busy_workers > 1 && !staging->is_stopping)
        pthread_cond_wait(&staging->changed, &staging->mutex);
    pthread_mutex_unlock(&staging->mutex);
}

static bool stage(struct deb_staging *staging, struct item *item, bool gives_way, struct error *err)
{
    struct staged_deb *package = item->package;
    struct store *store = staging->files.store;
    AUTO_ARENA struct arena *arena = arena_new();
    AUTO_FD int fd = -1;

    if (item->is_listed) {
        if (staged_deb_copy_files(package, &staging->files, &item->list, staging->assembly->epoch,
                                  err))
            return true;
        log_debug("%s is unpacked again: %s", package->label, err->text);
        if (!file_remove(package->stage_path, err))
            return false;
    }
    struct staged_pause pause = { gives_way ? give_way : NULL, staging };

    /* The blob was checked when it was offered, and is pinned. */
    if (!file_open(store_blob_path(store, package->locked->digest, arena), &fd, err) ||
        !staged_deb_read_files(package, fd, pause, arena, &item->list, err))
        return false;
    file_list_write(store, PACKAGE_AREA, key_of(package), &item->list);
    return true;
}

/* What is needed soonest, and of that the largest, so that no long one is left for the end. */
static bool comes_before(const struct deb_staging *staging, const struct staged_deb *a,
                         const struct staged_deb *b)
{
    if (staging->is_planned && a->wave != b->wave)
        return a->wave < b->wave;
    return a->locked->size > b->locked->size;
}

/* NULL when there is no more to do. */
static struct item *take_next(struct deb_staging *staging)
{
    while (!staging->is_stopping && !staging->has_failed) {
        struct item *best = NULL;

        /* Finding the files of a listed one takes the epoch. */
        VEC_EACH (item, staging->items)
            if (item->state == OFFERED && (staging->is_planned || !item->is_listed) &&
                (!best || comes_before(staging, item->package, best->package)))
                best = item;
        if (best)
            best->state = TAKEN;
        if (best || staging->is_planned)
            return best;
        pthread_cond_wait(&staging->changed, &staging->mutex);
    }
    return NULL;
}

static void note_failure(struct deb_staging *staging, const struct error *err)
{
    if (!staging->has_failed)
        staging->failure = *err;
    staging->has_failed = true;
}

static void announce_and_unlock(struct deb_staging *staging)
{
    pthread_cond_broadcast(&staging->changed);
    pthread_mutex_unlock(&staging->mutex);
}

static bool work(void *context, size_t index, struct error *err)
{
    struct deb_staging *staging = context;

    for (;;) {
        pthread_mutex_lock(&staging->mutex);
        struct item *item = take_next(staging);
        staging->busy_workers += item != NULL;
        pthread_mutex_unlock(&staging->mutex);
        if (!item)
            return true;

        bool is_staged = stage(staging, item, index == 1, err);
        pthread_mutex_lock(&staging->mutex);
        staging->busy_workers--;
        if (is_staged)
            item->state = STAGED;
        else
            note_failure(staging, err);
        announce_and_unlock(staging);
    }
}

static bool run_workers(void *context, struct error *err)
{
    struct deb_staging *staging = context;
    unsigned jobs = staging->assembly->jobs ? staging->assembly->jobs : 1;

    if (pool_run(jobs, jobs, work, staging, err))
        return true;
    pthread_mutex_lock(&staging->mutex);
    note_failure(staging, err);
    announce_and_unlock(staging);
    return false;
}

bool deb_staging_start(struct assembly *assembly, struct staged_debs packages,
                       struct deb_staging **out, struct error *err)
{
    struct deb_staging *staging = ARENA_NEW(assembly->arena, struct deb_staging);

    staging->assembly = assembly;
    staging->files =
        shared_files_open(fetcher_store(assembly->fetcher), assembly->recipe->arch->name);
    pthread_mutex_init(&staging->mutex, NULL);
    pthread_cond_init(&staging->changed, NULL);
    VEC_EACH (package, packages)
        VEC_PUSH(assembly->arena, &staging->items, { .package = *package });
    VEC_EACH (item, staging->items)
        map_put(assembly->arena, &staging->by_path, item->package->stage_path, item);
    *out = staging;
    return task_start(&staging->task, run_workers, staging, err);
}

void deb_staging_release(struct deb_staging **staging)
{
    if (!*staging)
        return;
    pthread_mutex_lock(&(*staging)->mutex);
    (*staging)->is_stopping = true;
    announce_and_unlock(*staging);
    task_release(&(*staging)->task);
    shared_files_release(&(*staging)->files);
    *staging = NULL;
}

void deb_staging_offer(struct deb_staging *staging, size_t index)
{
    struct item *item = &staging->items.items[index];
    bool is_listed = staging->assembly->reuses &&
                     file_list_read(staging->files.store, PACKAGE_AREA, key_of(item->package),
                                    item->package->files_arena, &item->list);

    pthread_mutex_lock(&staging->mutex);
    item->is_listed = is_listed;
    item->state = OFFERED;
    announce_and_unlock(staging);
}

void deb_staging_prioritize(struct deb_staging *staging)
{
    pthread_mutex_lock(&staging->mutex);
    staging->is_planned = true;
    announce_and_unlock(staging);
}

bool deb_staging_wait(struct deb_staging *staging, struct staged_debs packages, struct error *err)
{
    pthread_mutex_lock(&staging->mutex);
    staging->may_run_scripts = false;
    pthread_cond_broadcast(&staging->changed);
    VEC_EACH (package, packages) {
        const struct item *item = map_get(&staging->by_path, (*package)->stage_path);

        while (item->state != STAGED && !staging->has_failed)
            pthread_cond_wait(&staging->changed, &staging->mutex);
    }
    staging->may_run_scripts = true;

    bool has_failed = staging->has_failed;
    if (has_failed)
        *err = staging->failure;
    pthread_mutex_unlock(&staging->mutex);
    return !has_failed;
}
