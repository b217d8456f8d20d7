#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>

#include "base/log.h"
#include "base/text.h"
#include "fs/file.h"
#include "store/layout.h"

#define LONGEST_RECORD (16 * MIB)

const char *store_blob_path(const struct store *store, struct digest digest, struct arena *arena)
{
    return store_item_path(store, STORE_BLOBS, digest, arena);
}

bool store_open_blob(struct store *store, struct digest digest, int *out_fd, bool *out_found,
                     struct error *err)
{
    AUTO_ARENA struct arena *arena = arena_new();
    const char *path = store_blob_path(store, digest, arena);
    struct digest actual;

    *out_found = false;
    if (!store_pin(store, digest, err))
        return false;

    AUTO_FD int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (fd < 0)
        return errno == ENOENT || error_errno(err, "open '%s'", path);

    bool readable = digest_of_fd(fd, &actual, err);
    if (!readable && err->kind == ERR_INTERRUPTED)
        return false;
    if (!readable || !digest_equal(actual, digest)) {
        log_warn("'%s' is damaged, and is discarded", path);
        return store->write_errno != 0 || file_remove(path, err);
    }
    lseek(fd, 0, SEEK_SET);
    /* gc goes by this time. */
    futimens(fd, NULL);
    *out_fd = fd_take(&fd);
    *out_found = true;
    return true;
}

/* Nothing is synced: every read checks the content, so a power cut costs only a download. */
static bool write_item(struct store *store, const char *path, struct span content,
                       struct error *err)
{
    AUTO_ARENA struct arena *arena = arena_new();
    const char *temporary;

    if (!store_require_writable(store, err) || !store_scratch_name(store, arena, &temporary, err))
        return false;

    AUTO_FD int fd = open(temporary, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
    if (fd < 0)
        return error_errno(err, "create '%s'", temporary);
    if (!io_write(fd, content.data, content.size, err))
        return error_wrap(err, "the store '%s'", store->path);
    return store_move_in(temporary, path, err);
}

bool store_add_blob(struct store *store, struct span content, struct digest *out, struct error *err)
{
    AUTO_ARENA struct arena *arena = arena_new();
    struct digest digest = digest_of(content.data, content.size);
    AUTO_FD int fd = -1;
    bool found;

    if (!store_open_blob(store, digest, &fd, &found, err) ||
        (!found && !write_item(store, store_blob_path(store, digest, arena), content, err)))
        return false;
    *out = digest;
    return true;
}

bool store_adopt_blob(struct store *store, const char *path, struct digest *out, struct error *err)
{
    AUTO_ARENA struct arena *arena = arena_new();
    AUTO_FD int fd = -1, existing = -1;
    struct digest digest;
    bool found;

    if (!file_open(path, &fd, err) || !digest_of_fd(fd, &digest, err) ||
        !store_open_blob(store, digest, &existing, &found, err))
        return false;
    if (found)
        unlink(path);
    else if (!store_require_writable(store, err) ||
             !store_move_in(path, store_blob_path(store, digest, arena), err))
        return false;
    *out = digest;
    return true;
}

void store_remove_blob(struct store *store, struct digest digest)
{
    store_remove_record(store, STORE_BLOBS, digest);
}

/* A record's first line is the hash of the rest. */
const char *store_read_record(struct store *store, const char *area, struct digest key,
                              struct arena *arena)
{
    const char *path = store_item_path(store, area, key, arena), *hash, *text;
    struct error ignored;
    struct span content;

    if (!file_read(path, LONGEST_RECORD, arena, &content, NULL, &ignored) ||
        !text_cut(arena, content.data, "\n", &hash, &text) ||
        !text_equal(hash, digest_hex(digest_of(text, strlen(text))).text))
        return NULL;
    utimensat(AT_FDCWD, path, NULL, 0);
    return text;
}

void store_write_record(struct store *store, const char *area, struct digest key, const char *text)
{
    AUTO_ARENA struct arena *arena = arena_new();
    struct error err;

    if (text_equal(store_read_record(store, area, key, arena), text))
        return;

    const char *content =
        arena_printf(arena, "%s\n%s", digest_hex(digest_of(text, strlen(text))).text, text);
    if (!write_item(store, store_item_path(store, area, key, arena), span_of(content), &err))
        log_debug("%s", err.text);
}

void store_remove_record(struct store *store, const char *area, struct digest key)
{
    AUTO_ARENA struct arena *arena = arena_new();

    unlink(store_item_path(store, area, key, arena));
}
