#pragma once

#include "pkg/rpm/database_file.h"

/* rpmdb.sqlite, in which rpm keeps its database since EL9. */

/* Marks the file as one with no write-ahead log, which must be empty. It can then be read where
 * nothing can be written, and rpm turns the log on again when it next writes. */
MUST_CHECK bool sqlite_park(struct database_file file, struct error *err);

/* Parks the file and visits its headers. Changes are written back to the file's bytes. */
MUST_CHECK bool sqlite_visit(struct database_file file, rpm_blob_visitor *visit, void *context,
                             struct error *err);
