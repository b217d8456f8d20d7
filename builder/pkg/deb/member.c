#include "pkg/deb/member.h"

#include "base/text.h"

static bool seek(struct reader *reader, bool (*matches)(const char *, const char *),
                 const char *name, struct arena *arena, struct entry *out, struct error *err)
{
    for (bool found; reader_next(reader, arena, out, &found, err);) {
        if (!found)
            return error_set(err, ERR_INTEGRITY, "the package has no %s", name);
        if (matches(out->path, name))
            return true;
    }
    return false;
}

bool deb_member_copy(int fd, const char *archive, const char *path, uint64_t limit,
                     struct sink output, struct error *err)
{
    AUTO_ARENA struct arena *arena = arena_new();
    AUTO_READER struct reader *package = NULL;
    AUTO_READER struct reader *files = NULL;
    struct entry entry;

    if (!reader_open_fd(fd, READER_AR, &package, err) ||
        !seek(package, text_starts, archive, arena, &entry, err) ||
        !reader_open_member(package, READER_TAR, &files, err) ||
        !seek(files, text_equal, path, arena, &entry, err))
        return false;
    if (entry.type != ENTRY_FILE || entry.size > limit)
        return error_set(err, ERR_INTEGRITY, "the package's %s is no regular file, or too large",
                         path);
    return reader_copy(files, output, err);
}
