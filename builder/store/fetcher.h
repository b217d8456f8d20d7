#pragma once

#include "net/http.h"
#include "net/mirrors.h"
#include "store/fetch.h"

/* Private to store/: what downloads and documents share. */
struct fetcher {
    struct store *store;
    struct mirrors *mirrors;
    struct http *http;
    bool offline;
};

/* Gets one address, on a server or on the disk, into request->output. Only 2xx and 304 are
 * success. */
MUST_CHECK bool fetcher_get(struct fetcher *fetcher, const struct address *address,
                            struct http_request request, struct arena *arena,
                            struct http_response *out, struct error *err);

/* Why each of a file's addresses failed. */
struct misses {
    struct strings reasons;
    bool corrupt, trouble; /* neither: the file is absent everywhere */
};

/* False when the error is none of the address's doing, so that trying another is no use. */
MUST_CHECK bool misses_add(struct misses *misses, const struct error *err, struct arena *arena);
/* Sets the error for all of them together, and is false. */
bool misses_report(const struct misses *misses, const char *label, struct arena *arena,
                   struct error *err);
