#pragma once

#include <solv/pool.h>
#include <solv/repo.h>

#include "pkg/ecosystem.h"

/* The part of dependency solving that debs and rpms share. An ecosystem makes a pool, loads its
 * repositories into it, and turns the chosen solvables into lock entries. A base image's packages
 * go into a repository given to pool_set_installed().
 *
 * A lock entry stands for the solvable with its name, version and architecture. A version is the
 * solvable's evr as text; an rpm's "0:" may be left out. */

/* DISTTYPE_DEB with "arm64", or DISTTYPE_RPM with "aarch64". */
Pool *solver_pool_new(int dist_type, const char *arch);
void solver_pool_release(Pool **pool);
#define AUTO_POOL CLEANUP(solver_pool_release)

/* The two sides of a dependency such as "a >= 1" or "a | b". NULL for a plain name. */
const Reldep *solver_relation(const Pool *pool, Id dependency);

/* The entries of request->previous that should stay but that no repository in the pool offers any
 * more. Before solving, add them from their own files, with the priority of their repository. */
struct lock_entries solver_dropped(Pool *pool, const struct resolve_request *request);

/* Whether the entry's version is to stay: no update is asked for it. */
bool solver_keeps(const struct resolve_request *request, const struct lock_entry *entry);

struct solver_task {
    Pool *pool;                            /* loaded; for rpms, after pool_addfileprovides() */
    const struct resolve_request *request; /* for its arena, `previous` and `update` */
    struct package_requests packages;      /* names or capabilities; their "via" is "recipe" */
    struct strings base;                   /* likewise, with "base" */
    struct strings assume_installed;       /* these satisfy any version, and are never chosen */
    bool weak_dependencies;
    const Queue *jobs; /* further libsolv jobs, or NULL */
    /* Optional. Of a dependency's several candidates, best first by libsolv's policy, gives the one
     * to try first, or 0 for no opinion. With it, the pool is edited, and must hold no weak
     * dependencies unless they are wanted. */
    Id (*prefer)(void *context, Pool *pool, Id dependency, const Queue *candidates);
    void *context;
    struct strings more_names; /* to suggest, where the pool holds only part of a repository */
};

struct solver_choice {
    Id solvable;
    const char *via; /* "recipe", "base" or the name of the package that needs it */
};

struct solver_choices {
    VEC_OF(struct solver_choice);
};

/* Calls pool_createwhatprovides() and solves. Gives what is to be installed, sorted by name, and
 * nothing that is installed already. Previous versions and "via" notes stay wherever they still
 * fit. No solution is ERR_RESOLVE, with the requirements that clash or with near names.
 * Dependencies on assumed names are taken out of the pool. */
MUST_CHECK bool solver_solve_task(const struct solver_task *task, struct solver_choices *out,
                                  struct error *err);
