#pragma once

#include "base/digest.h"
#include "pkg/rpm/database_file.h"

/* The files of Berkeley DB 4 and 5, in which rpm kept its database up to EL8: `Packages` is a hash
 * table of headers, and the indexes are B-trees. */

/* Whether it starts like a little-endian hash table or B-tree. */
bool berkeley_recognize(struct database_file file);

/* Visits the headers in `Packages`. Changes are written back to the file's bytes. */
MUST_CHECK bool berkeley_visit(struct database_file file, rpm_blob_visitor *visit, void *context,
                               struct error *err);

/* Removes all that differs between two files written by the same operations: the file's random id,
 * which is then taken from `id`, and the leftovers in the unused parts of pages. */
MUST_CHECK bool berkeley_scrub(struct database_file file, struct digest id, struct error *err);
