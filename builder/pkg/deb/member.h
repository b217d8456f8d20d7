#pragma once

#include "format/reader.h"

/* Gives a sink one file of a .deb. `archive` is "control.tar" or "data.tar", and `path` is as in
 * "usr/bin/env". A missing one is ERR_INTEGRITY, and so is one of more than `limit` bytes. */
MUST_CHECK bool deb_member_copy(int fd, const char *archive, const char *path, uint64_t limit,
                                struct sink output, struct error *err);
