#include "pkg/conda/package.h"

#include "base/text.h"

const char *conda_subdir(const struct arch *arch)
{
    return arch == &arch_aarch64 ? "linux-aarch64" : "linux-64";
}

bool conda_extract(int fd, const char *file_name, const struct extraction *extraction,
                   struct error *err)
{
    AUTO_ARENA struct arena *arena = arena_new();
    AUTO_READER struct reader *outer = NULL, *files = NULL;
    struct entry entry;
    bool found;

    if (!text_ends(file_name, ".conda"))
        return reader_open_fd(fd, READER_TAR, &outer, err) && extract_all(outer, extraction, err);
    if (!reader_open_fd(fd, READER_ZIP, &outer, err))
        return false;
    do {
        if (!reader_next(outer, arena, &entry, &found, err))
            return false;
        if (!found)
            return error_set(err, ERR_INTEGRITY, "it has no member named pkg-*");
    } while (!text_starts(entry.path, "pkg-"));
    return reader_open_member(outer, READER_TAR, &files, err) &&
           extract_all(files, extraction, err);
}
