#pragma once

/* The stages behind abi/loader.h. */
#include "abi/loader.h"

struct search_result {
    const struct binary *binary; /* NULL when nothing was found */
    const char *path;
    const struct binary *foreign; /* a file that was passed over for its architecture */
};

/* Looks where the loader would for a name that `from` needs. `from` may be NULL. */
struct search_result loader_search(const struct loader *loader, const struct module *from,
                                   const char *name);

/* Those of a breadth-first list that are not relocated yet, in the order in which they will be. */
struct modules loader_relocation_order(struct loader *loader, struct modules scope);

/* Checks versions, binds symbols and places TLS for what is new in the list. */
void loader_link(struct loader *loader, struct modules scope, size_t first_problem);

bool loader_failed_since(const struct loader *loader, size_t first_problem);
