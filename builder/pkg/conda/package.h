#pragma once

#include "base/arch.h"
#include "format/extract.h"

/* "linux-aarch64" or "linux-64". */
const char *conda_subdir(const struct arch *arch);

/* Unpacks the files of a package, which is a .conda or a .tar.bz2 by its name. It runs no script
 * and replaces no prefix, so it suits only packages that can lie anywhere. */
MUST_CHECK bool conda_extract(int fd, const char *file_name, const struct extraction *extraction,
                              struct error *err);
