#pragma once

#include "net/http.h"

/* One request and one answer through libcurl, with no redirect and no second try. Private to
 * net/http.c. */

/* A libcurl handle with its open connections, for one thread at a time. */
struct channel;

MUST_CHECK bool channel_open(struct channel **out, struct error *err);
void channel_close(struct channel *channel);

enum transfer_fault {
    FAULT_FINAL,       /* trying again would not help */
    FAULT_UNREACHABLE, /* no connection was made */
    FAULT_BROKEN,      /* the connection broke or stalled */
};

struct transfer {
    const struct http_request *request; /* its `output`, `offset` and `limit` are not read */
    struct arena *arena;
    unsigned stall_s;
    struct sink body; /* `response` has the status and headers by the time it is written to */

    struct http_response response;
    unsigned retry_after_s;
    enum transfer_fault fault; /* when transfer_run() fails */
};

MUST_CHECK bool transfer_run(struct channel *channel, struct transfer *transfer, struct error *err);
