#pragma once

#include "base/io.h"
#include "fs/entry.h"

/* Reads archives and compressed streams through libarchive. Compression (gzip, xz, lzma, bzip2,
 * zstd, lz4 or none) is recognised by content. Anything malformed is ERR_INTEGRITY. */
enum reader_format {
    READER_STREAM, /* no archive: one compressed or plain stream, ready for reader_read() */
    READER_TAR,
    READER_AR,
    READER_CPIO, /* start the descriptor at an RPM's payload */
    READER_ZIP,
    READER_TAR_OR_ZIP,
};

#define READER_MOST_ENTRIES 4000000
#define READER_MOST_BYTES (128 * GIB)

struct reader;

void reader_release(struct reader **reader);
#define AUTO_READER CLEANUP(reader_release)

/* From the descriptor's current offset. What they read from must outlive the reader. */
MUST_CHECK bool reader_open_fd(int fd, enum reader_format format, struct reader **out,
                               struct error *err);
MUST_CHECK bool reader_open_memory(struct span data, enum reader_format format, struct reader **out,
                                   struct error *err);
/* The current member of another archive. */
MUST_CHECK bool reader_open_member(struct reader *outer, enum reader_format format,
                                   struct reader **out, struct error *err);

/* Moves to the next member, whose path has been through path_clean_member(). A hard link may carry
 * data (size > 0), as the last of its names does in cpio. */
MUST_CHECK bool reader_next(struct reader *reader, struct arena *arena, struct entry *out,
                            bool *out_found, struct error *err);

/* The current member's content. A size of 0 marks its end. */
MUST_CHECK bool reader_read(struct reader *reader, void *buffer, size_t capacity, size_t *out_size,
                            struct error *err);
MUST_CHECK bool reader_copy(struct reader *reader, struct sink sink, struct error *err);
MUST_CHECK bool reader_read_all(struct reader *reader, uint64_t limit, struct arena *arena,
                                struct span *out, struct error *err);
