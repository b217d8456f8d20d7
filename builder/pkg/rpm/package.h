#pragma once

#include "format/reader.h"
#include "pkg/rpm/header.h"

/* An .rpm file: a lead, a header of signatures, the main header, and a compressed cpio archive. */
struct rpm_package {
    struct rpm_header signatures, header;
    struct span signed_header; /* the main header with its magic number */
    const char *name, *version, *arch;
    uint64_t payload_offset, size;
};

/* Reads the headers into the arena, and checks no signature. What is truncated or no package is
 * ERR_INTEGRITY. The caller adds the package's name to errors. */
MUST_CHECK bool rpm_package_read(int fd, struct arena *arena, struct rpm_package *out,
                                 struct error *err);

/* The payload as "cpio compressed with xz". */
const char *rpm_package_payload_kind(const struct rpm_package *package, struct arena *arena);
/* Fails, naming the format, unless the payload starts as an archive that some rpm can install. */
MUST_CHECK bool rpm_package_check_payload(const struct rpm_package *package, int fd,
                                          struct error *err);
/* Opens the payload's archive, which must be plain cpio. It moves the descriptor's offset. */
MUST_CHECK bool rpm_package_open_payload(const struct rpm_package *package, int fd,
                                         struct reader **out, struct error *err);

/* A package file that has this header and nothing else, for readers that take only files. */
void rpm_package_wrap(const struct rpm_header *header, struct buffer *out);
