#pragma once

#include "pkg/deb/catalog.h"
#include "pkg/solver.h"

/* The part of a catalog that a request can reach, as a libsolv pool. Private to resolving. */
struct deb_universe {
    struct arena *arena;
    const struct deb_catalog *catalog;
    const struct lock_section *previous; /* may be NULL */
    bool weak_dependencies;

    Pool *pool;
    struct deb_offers offers;   /* by solvable */
    struct map names, versions; /* what has been looked up, and what has been added */
    struct strings pending;
};

void deb_universe_release(struct deb_universe *universe);
#define AUTO_UNIVERSE CLEANUP(deb_universe_release)

/* Makes the pool of a universe whose first four members are set. */
void deb_universe_begin(struct deb_universe *universe);
/* Adds all that has or provides the name, and all that those may need. */
void deb_universe_reach(struct deb_universe *universe, const char *name);
/* Adds a package that no index lists. */
void deb_universe_add(struct deb_universe *universe, struct deb_offer offer, int priority);
/* Adds what the text of a dpkg status file lists as installed. Call it before the others. */
void deb_universe_add_installed(struct deb_universe *universe, struct span status);

/* For solver_task.prefer, with the universe as context: the choice that apt would make. */
Id deb_universe_prefer(void *context, Pool *pool, Id dependency, const Queue *candidates);
