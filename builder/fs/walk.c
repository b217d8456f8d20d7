#include "fs/walk.h"

#include <dirent.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>

#include "base/interrupt.h"
#include "base/text.h"
#include "fs/path.h"

enum { DEEPEST = 256, OPEN_DIR = O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC };

bool walk_list(int dir_fd, struct arena *arena, struct strings *out, struct error *err)
{
    _Alignas(struct dirent64) char chunk[16384];
    struct strings names = { 0 };
    ssize_t got;

    while ((got = getdents64(dir_fd, chunk, sizeof chunk)) > 0) {
        for (ssize_t offset = 0; offset < got;) {
            const struct dirent64 *record = (const void *)(chunk + offset);

            if (!text_equal(record->d_name, ".") && !text_equal(record->d_name, ".."))
                strings_add(arena, &names, arena_strdup(arena, record->d_name));
            offset += record->d_reclen;
        }
    }
    /* ENOENT: the folder was removed while open. */
    if (got < 0 && errno != ENOENT)
        return error_errno(err, "list a folder");
    strings_sort(&names);
    *out = names;
    return true;
}

const char *walk_read_link(int parent_fd, const char *name, struct arena *arena)
{
    char target[PATH_MAX];
    ssize_t length = readlinkat(parent_fd, name, target, sizeof target);

    return length < 0 ? NULL : arena_copy(arena, target, (size_t)length);
}

struct walk {
    walk_visitor *visit;
    void *context;
};

static bool walk_dir(const struct walk *walk, int dir_fd, const char *path, unsigned depth,
                     struct error *err)
{
    AUTO_ARENA struct arena *arena = arena_new();
    struct strings names;

    if (depth > DEEPEST)
        return error_set(err, ERR_INTEGRITY, "folders nest more than %d deep in '%.60s...'",
                         DEEPEST, path);
    if (!interrupt_check(err) || !walk_list(dir_fd, arena, &names, err))
        return false;
    VEC_EACH (name, names) {
        struct walk_item item = {
            .path = path_join(arena, path, *name),
            .parent_fd = dir_fd,
            .name = *name,
        };

        if (fstatat(dir_fd, *name, &item.status, AT_SYMLINK_NOFOLLOW) < 0) {
            if (errno == ENOENT)
                continue;
            return error_errno(err, "inspect '%s'", item.path);
        }
        if (!walk->visit(walk->context, &item, err))
            return false;
        if (!S_ISDIR(item.status.st_mode) || item.skip)
            continue;

        AUTO_FD int child = openat(dir_fd, *name, OPEN_DIR);
        if (child < 0 && errno != ENOENT)
            return error_errno(err, "open the folder '%s'", item.path);
        if (child >= 0 && !walk_dir(walk, child, item.path, depth + 1, err))
            return false;
    }
    return true;
}

bool walk_tree(struct tree tree, const char *start, walk_visitor *visit, void *context,
               struct error *err)
{
    AUTO_FD int fd = tree_open_fd(tree, start, O_RDONLY | O_DIRECTORY);

    if (fd < 0)
        return errno == ENOENT || error_errno(err, "open the folder '%s'", start);
    return walk_dir(&(struct walk){ visit, context }, fd, start + strspn(start, "/"), 0, err);
}

struct removal {
    int top_fd;
    unsigned lifted;
};

static bool remove_name(struct removal *removal, int parent_fd, const char *name, unsigned depth,
                        struct error *err);

static bool empty_dir(struct removal *removal, int fd, unsigned depth, struct error *err)
{
    AUTO_ARENA struct arena *arena = arena_new();
    struct strings names;

    lseek(fd, 0, SEEK_SET);
    if (!walk_list(fd, arena, &names, err))
        return false;
    VEC_EACH (name, names)
        if (!remove_name(removal, fd, *name, depth + 1, err))
            return false;
    return true;
}

static bool remove_name(struct removal *removal, int parent_fd, const char *name, unsigned depth,
                        struct error *err)
{
    if (unlinkat(parent_fd, name, 0) == 0 || errno == ENOENT)
        return true;
    if (errno != EISDIR)
        return error_errno(err, "remove '%s'", name);
    /* If this fails, so does the next call, with the better message. */
    (void)fchmodat(parent_fd, name, 0700, AT_SYMLINK_NOFOLLOW);

    /* What lies too deep for the stack is lifted to the top, for the next pass. */
    if (depth > DEEPEST) {
        char lifted[32];

        snprintf(lifted, sizeof lifted, ".deep-%u", removal->lifted++);
        return renameat(parent_fd, name, removal->top_fd, lifted) == 0 ||
               error_errno(err, "remove '%s'", name);
    }

    AUTO_FD int fd = openat(parent_fd, name, OPEN_DIR);
    if (fd < 0)
        return errno == ENOENT || error_errno(err, "remove '%s'", name);
    if (depth == 0)
        removal->top_fd = fd;

    unsigned lifted_before;
    do {
        lifted_before = removal->lifted;
        if (!empty_dir(removal, fd, depth, err))
            return false;
    } while (depth == 0 && removal->lifted != lifted_before);
    return unlinkat(parent_fd, name, AT_REMOVEDIR) == 0 || errno == ENOENT ||
           error_errno(err, "remove '%s'", name);
}

bool walk_remove(int parent_fd, const char *name, struct error *err)
{
    return remove_name(&(struct removal){ -1, 0 }, parent_fd, name, 0, err);
}
