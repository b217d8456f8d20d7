#include <fcntl.h>
#include <string.h>

#include "base/interrupt.h"
#include "base/log.h"
#include "fs/path.h"
#include "store/layout.h"

enum lock_byte { PIN_BYTE, MAKER_BYTE };
enum { POLL_US = 10000, POLLS_BEFORE_NOTICE = 100 };

static bool try_lock(int fd, short type, struct digest key, enum lock_byte byte)
{
    uint64_t place = 0;

    for (size_t i = 0; i < 7; i++)
        place = place << 8 | key.bytes[i];

    struct flock range = { .l_type = type, .l_start = (off_t)(place * 2 + byte), .l_len = 1 };
    return fcntl(fd, F_OFD_SETLK, &range) == 0;
}

/* Polls, because a signal wakes only one thread from a blocking call. */
static bool wait_for_lock(int fd, short type, struct digest key, enum lock_byte byte,
                          const char *what, struct error *err)
{
    for (unsigned polls = 0; !try_lock(fd, type, key, byte); polls++) {
        if (errno != EAGAIN && errno != EACCES && errno != EINTR)
            return error_errno(err, "lock the store");
        if (what && polls == POLLS_BEFORE_NOTICE)
            log_info("Waiting for another cloche, which is making %s", what);
        if (!interrupt_check(err))
            return false;
        usleep(POLL_US);
    }
    return true;
}

/* Locks belong to the open file, so each holder opens its own. */
static int open_lock_file(const struct store *store)
{
    AUTO_ARENA struct arena *arena = arena_new();

    return open(path_join(arena, store->path, "lock"), O_RDWR | O_CLOEXEC);
}

bool store_pin(struct store *store, struct digest key, struct error *err)
{
    return store->pins_fd < 0 || wait_for_lock(store->pins_fd, F_RDLCK, key, PIN_BYTE, NULL, err);
}

bool store_lock_maker(struct store *store, struct digest key, const char *what, int *out_fd,
                      struct error *err)
{
    if (!store_require_writable(store, err))
        return false;

    AUTO_FD int fd = open_lock_file(store);
    if (fd < 0)
        return error_errno(err, "open '%s/lock'", store->path);
    if (!wait_for_lock(fd, F_WRLCK, key, MAKER_BYTE, what, err))
        return false;
    *out_fd = fd_take(&fd);
    return true;
}

int store_claim(const struct store *store, struct digest key)
{
    AUTO_FD int fd = open_lock_file(store);

    return fd >= 0 && try_lock(fd, F_WRLCK, key, PIN_BYTE) ? fd_take(&fd) : -1;
}

bool store_key_of(const char *name, struct digest *out)
{
    char hex[2 * sizeof out->bytes + 1] = "";

    memcpy(hex, name, strnlen(name, sizeof hex - 1));
    return digest_parse(hex, out);
}
