#include <fcntl.h>
#include <semaphore.h>
#include <stdatomic.h>

#include "base/log.h"
#include "base/pool.h"
#include "base/text.h"
#include "fs/file.h"
#include "store/fetcher.h"
#include "store/layout.h"

enum { CONNECTIONS = 8 };
#define LARGEST_UNKNOWN_SIZE (64 * GIB)

struct batch_item {
    const struct download *download;
    size_t index;
};

struct batch {
    struct fetcher *fetcher;
    VEC(struct batch_item) items; /* largest first */
    fetch_consumer *consume;
    void *context;
    sem_t connections, consumers;
    atomic_bool failed;

    pthread_mutex_t mutex; /* guards the two below */
    struct progress progress;
    uint64_t received;
};

/* A download that is hashed as it arrives. */
struct partial {
    struct batch *batch;
    const struct download *download;
    struct store_partial file;
    struct hasher *hasher;
    uint64_t size;
};

static void partial_release(struct partial *partial)
{
    store_partial_release(&partial->file);
    hasher_release(&partial->hasher);
}
#define AUTO_PARTIAL CLEANUP(partial_release)

static bool partial_count(void *context, const void *data, size_t size, struct error *err)
{
    struct partial *partial = context;
    struct batch *batch = partial->batch;

    hasher_add(partial->hasher, data, size);
    partial->size += size;
    pthread_mutex_lock(&batch->mutex);
    batch->received += size;
    if (batch->progress.total > 0)
        progress_show(&batch->progress, batch->received);
    pthread_mutex_unlock(&batch->mutex);
    return !batch->failed || error_set(err, ERR_INTERRUPTED, "another download failed");
}

static bool partial_write(void *context, const void *data, size_t size, struct error *err)
{
    struct partial *partial = context;

    if (!io_write(partial->file.fd, data, size, err))
        return error_wrap(err, "'%s'", partial->file.path);
    return partial_count(partial, data, size, err);
}

static bool partial_restart(struct partial *partial, struct error *err)
{
    hasher_release(&partial->hasher);
    partial->hasher = hasher_new(HASH_SHA256);
    partial->size = 0;
    return ftruncate(partial->file.fd, 0) == 0 ||
           error_errno(err, "empty '%s'", partial->file.path);
}

/* Gets the rest of the file from one address. What turns out to be wrong is thrown away. */
static bool complete(struct partial *partial, const struct address *address, struct arena *arena,
                     struct error *err)
{
    const struct download *download = partial->download;
    uint64_t limit = download->size ? download->size : LARGEST_UNKNOWN_SIZE;
    struct http_response response = { 0 };
    struct error cleanup;

    struct http_request request = {
        .output = { partial_write, partial },
        .offset = partial->size,
        .limit = limit - partial->size,
    };
    if (partial->size >= limit ||
        fetcher_get(partial->batch->fetcher, address, request, arena, &response, err) ||
        (response.status == 416 && partial->size > 0)) {
        struct digest actual = hasher_digest(partial->hasher);

        if (digest_equal(actual, download->digest))
            return true;
        error_format(err, ERR_INTEGRITY, "%s has the wrong hash: its SHA-256 is %s, not %s",
                     url_redact(arena, address->url), digest_hex(actual).text,
                     digest_hex(download->digest).text);
    } else if (err->kind == ERR_INTEGRITY) {
        error_append(err, "So it cannot have the expected hash, SHA-256 %s.",
                     digest_hex(download->digest).text);
    }
    if (err->kind == ERR_INTEGRITY && !partial_restart(partial, &cleanup))
        *err = cleanup;
    return false;
}

static bool try_addresses(struct partial *partial, struct arena *arena, struct error *err)
{
    const struct download *download = partial->download;
    struct misses misses = { 0 };
    struct addresses addresses;

    if (!mirrors_locate(partial->batch->fetcher->mirrors, download->origin, download->path,
                        download->facts, arena, &addresses, err))
        return false;
    VEC_EACH (address, addresses) {
        bool resumed = partial->size > 0;

        if (complete(partial, address, arena, err))
            return true;
        /* The fault may have been in the part that was there before. */
        if (resumed && err->kind == ERR_INTEGRITY && complete(partial, address, arena, err))
            return true;
        if (!misses_add(&misses, err, arena))
            return false;
    }
    misses_report(&misses, download->label ? download->label : url_redact(arena, download->path),
                  arena, err);
    if (err->errnum == ENOENT && download->origin && pairs_get(download->facts, "version"))
        return error_hint(
            err, "Give a mirror that has it with --mirror, or run `cloche lock --update %s`.",
            pairs_get(download->facts, "name"));
    return false;
}

static bool download_missing(struct batch *batch, const struct download *download, int *out_fd,
                             struct error *err)
{
    AUTO_ARENA struct arena *arena = arena_new();
    struct store *store = batch->fetcher->store;
    const char *blob = store_blob_path(store, download->digest, arena);
    AUTO_PARTIAL struct partial partial = {
        .batch = batch,
        .download = download,
        .hasher = hasher_new(HASH_SHA256),
    };
    bool found;

    /* Another process may have been downloading the same file. */
    if (!store_partial_open(store, download->digest, arena, &partial.file, err) ||
        !store_open_blob(store, download->digest, out_fd, &found, err))
        return false;
    return found ||
           (sink_write_fd((struct sink){ partial_count, &partial }, partial.file.fd, err) &&
            try_addresses(&partial, arena, err) && store_move_in(partial.file.path, blob, err) &&
            file_open(blob, out_fd, err));
}

static void take_turn(sem_t *turns)
{
    while (sem_wait(turns) < 0)
        continue;
}

static bool obtain(struct batch *batch, const struct download *download, int *out_fd,
                   struct error *err)
{
    bool found;

    if (!store_open_blob(batch->fetcher->store, download->digest, out_fd, &found, err))
        return false;
    if (found)
        return true;
    take_turn(&batch->connections);
    found = download_missing(batch, download, out_fd, err);
    sem_post(&batch->connections);
    return found;
}

static bool handle_item(void *context, size_t position, struct error *err)
{
    struct batch *batch = context;
    const struct batch_item *item = &batch->items.items[position];
    AUTO_FD int fd = -1;
    bool done = obtain(batch, item->download, &fd, err);

    if (done && batch->consume) {
        take_turn(&batch->consumers);
        done = batch->failed || batch->consume(batch->context, item->index, fd, err);
        sem_post(&batch->consumers);
    }
    /* Only the first failure is reported: it makes the others stop. */
    return done || atomic_exchange(&batch->failed, true);
}

static int compare_items(const void *left, const void *right)
{
    const struct batch_item *a = left, *b = right;

    if (a->download->size != b->download->size)
        return a->download->size > b->download->size ? -1 : 1;
    return a->index < b->index ? -1 : 1;
}

bool fetch_all(struct fetcher *fetcher, const struct download *downloads, size_t count,
               unsigned jobs, fetch_consumer *consume, void *context, struct error *err)
{
    AUTO_ARENA struct arena *arena = arena_new();
    struct batch batch = {
        .fetcher = fetcher,
        .consume = consume,
        .context = context,
        .mutex = PTHREAD_MUTEX_INITIALIZER,
        .progress = { .label = "Downloading", .in_bytes = true },
    };
    size_t missing = 0;

    for (size_t i = 0; i < count; i++) {
        VEC_PUSH(arena, &batch.items, (struct batch_item){ &downloads[i], i });
        if (!store_may_have_blob(fetcher->store, downloads[i].digest)) {
            batch.progress.total += downloads[i].size;
            missing++;
        }
    }
    VEC_SORT(&batch.items, compare_items);
    if (missing > 1 && !fetcher->offline)
        log_info("Downloading %zu files, %s", missing, text_size(arena, batch.progress.total));

    jobs = jobs > 0 ? jobs : 1;
    sem_init(&batch.connections, 0, CONNECTIONS);
    sem_init(&batch.consumers, 0, jobs);
    bool done = pool_run(missing > 0 ? jobs + CONNECTIONS : jobs, count, handle_item, &batch, err);
    progress_end(&batch.progress);
    sem_destroy(&batch.connections);
    sem_destroy(&batch.consumers);
    return done;
}

static bool keep_descriptor(void *context, size_t index, int fd, struct error *err)
{
    int *out_fd = context;

    (void)index;
    *out_fd = fcntl(fd, F_DUPFD_CLOEXEC, 0);
    return *out_fd >= 0 || error_errno(err, "duplicate a descriptor");
}

bool fetch_one(struct fetcher *fetcher, const struct download *download, int *out_fd,
               struct error *err)
{
    return fetch_all(fetcher, download, 1, 1, keep_descriptor, out_fd, err);
}
