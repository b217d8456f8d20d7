#pragma once

#include <sys/types.h>

#include "base/io.h"
#include "base/list.h"

/* Files of the host, at paths that the user or cloche chose. */

/* With out_found, a missing file is no error. */
MUST_CHECK bool file_read(const char *path, uint64_t limit, struct arena *arena, struct span *out,
                          bool *out_found, struct error *err);
MUST_CHECK bool file_open(const char *path, int *out_fd, struct error *err);
bool file_exists(const char *path);
bool file_is_dir(const char *path);
/* Like `mkdir -p`. */
MUST_CHECK bool file_make_dirs(const char *path, struct error *err);
/* Like `rm -rf`, whatever the modes inside. Follows no link. */
MUST_CHECK bool file_remove(const char *path, struct error *err);
/* Sorted names. A missing folder is empty. */
MUST_CHECK bool file_list(const char *path, struct arena *arena, struct strings *out,
                          struct error *err);
/* Relative to the working directory, normalised as text. */
const char *file_absolute(struct arena *arena, const char *path);

/* A file that appears whole or not at all. */
struct atomic_file {
    int fd;
    char *path, *temporary;
};

void atomic_file_release(struct atomic_file *file);
#define AUTO_ATOMIC_FILE CLEANUP(atomic_file_release)

/* Start from a zeroed struct. The umask applies to `mode`. */
MUST_CHECK bool atomic_file_begin(struct atomic_file *file, const char *path, mode_t mode,
                                  struct error *err);
/* Syncs, then renames. Without it, releasing leaves the old file in place. */
MUST_CHECK bool atomic_file_commit(struct atomic_file *file, struct error *err);
/* Both at once, with mode 0666 less the umask. */
MUST_CHECK bool file_write(const char *path, struct span content, struct error *err);
