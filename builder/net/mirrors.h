#pragma once

#include "base/error.h"
#include "net/origin.h"

/* Turns an origin and a relative path into addresses. Settings are read at the first use. Threads
 * may share one. */
struct mirrors;

/* `overrides` are the pairs of --mirror NAME=URL. */
struct mirrors *mirrors_new(struct pairs overrides, bool no_fallback, struct arena *arena);

struct address {
    const char *url;
    const char *base;  /* the origin's address that `url` is under */
    const char *proxy; /* the host's apt proxy, or NULL */
    bool chosen;       /* the user named it, with --mirror or in the config file */
};

struct addresses {
    VEC_OF(struct address);
};

/* Gives one address or more, in the order in which to try them; servers that were given up come
 * last. `path` may be "" for the origin's own addresses, or a whole URL, which borrows the login of
 * the origin's address on the same server.
 *
 * A fallback may hold {path}, {file} and {NAME} for any of `facts`, and is left out when a fact is
 * missing. The fact "date" is one or more times in seconds, with spaces between them. {upstream}
 * and {revision} are the parts of the source's version. */
MUST_CHECK bool mirrors_locate(struct mirrors *mirrors, const struct origin *origin,
                               const char *path, struct pairs facts, struct arena *arena,
                               struct addresses *out, struct error *err);
/* For a server that does not answer, so that other files do not wait for it too. */
void mirrors_give_up(struct mirrors *mirrors, const struct address *address);

/* False where the host's apt is told to accept this server's indexes whatever their dates. */
bool mirrors_check_dates(struct mirrors *mirrors, const char *url);
