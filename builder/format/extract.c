#include "format/extract.h"

#include <string.h>

#include "base/text.h"
#include "fs/place.h"

/* NULL when nothing is left. */
static const char *strip_folders(const char *path, unsigned count)
{
    for (; count && path; count--) {
        path = strchr(path, '/');
        if (path)
            path++;
    }
    return path;
}

static bool fill_from_reader(void *reader, int fd, struct error *err)
{
    return reader_copy(reader, sink_to_fd(&fd), err);
}

static bool extract_member(struct reader *reader, const struct extraction *extraction,
                           struct placer *placer, struct entry *entry, struct error *err)
{
    bool skip = false;

    entry->path = strip_folders(entry->path, extraction->strip);
    if (!entry->path)
        return true;
    if (entry->type == ENTRY_HARDLINK) {
        entry->link = strip_folders(entry->link, extraction->strip);
        if (!entry->link)
            return error_set(err, ERR_INTEGRITY, "the hard link '%s' leads outside the root",
                             entry->path);
    }
    if (extraction->filter && !extraction->filter(extraction->context, entry, &skip, err))
        return false;
    if (skip || place_entry(placer, entry, fill_from_reader, reader, err))
        return true;
    /* These come from the archive's shape, such as a member under a link that leads nowhere. */
    if (err->errnum == ENOTDIR || err->errnum == ELOOP || err->errnum == EISDIR)
        err->kind = ERR_INTEGRITY;
    return false;
}

bool extract_all(struct reader *reader, const struct extraction *extraction, struct error *err)
{
    AUTO_ARENA struct arena *arena = arena_new();
    struct placer placer = {
        .arena = arena,
        .tree = extraction->tree,
        .owners = extraction->owners,
        .keep_dir_links = extraction->keep_dir_links,
    };

    for (;;) {
        AUTO_ARENA struct arena *member_arena = arena_new();
        struct entry entry;
        bool found;

        if (!reader_next(reader, member_arena, &entry, &found, err))
            return false;
        if (!found)
            return place_finish(&placer, err);
        if (!extract_member(reader, extraction, &placer, &entry, err))
            return false;
    }
}
