#pragma once

#include "pkg/ecosystem.h"

/* Locked packages that have left their repository's index. Private to resolving. */

/* Keeps a newly locked package's stanza in the store, so that its file need not be fetched once the
 * index has dropped it. */
void deb_dropped_prepare(const struct resolve_request *request, const struct lock_entry *entry,
                         struct span stanza);
/* That stanza, or else the control file in the package itself. */
MUST_CHECK bool deb_dropped_control(const struct resolve_request *request,
                                    const struct lock_entry *entry, struct arena *arena,
                                    struct span *out, struct error *err);
/* Sets the note "earlier-dates": the dates of the indexes that earlier locks came from, at which a
 * snapshot service still has such packages. */
void deb_dropped_note_dates(const struct resolve_request *request, struct lock_section *out);
