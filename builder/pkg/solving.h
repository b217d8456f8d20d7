#pragma once

#include <solv/solver.h>

#include "pkg/solver.h"

/* Private to the solver's files. */

/* One thing that was asked for. Root number N is libsolv's job number N. */
struct solver_root {
    struct package_request request;
    const char *via;
    Id dependency;
    Id selection; /* SOLVER_SOLVABLE_NAME, or SOLVER_SOLVABLE_PROVIDES where no package has it */
};

struct solver_roots {
    VEC_OF(struct solver_root);
};

#define AUTO_QUEUE CLEANUP(queue_free)
#define AUTO_BITMAP CLEANUP(map_free)

/* Replaces the queue's content with what satisfies the dependency. */
void solver_candidates(Pool *pool, Id selection, Id dependency, Queue *out);
/* Likewise, with what the package needs, and with `weak` what it recommends too. */
void solver_dependencies(Pool *pool, Id package, bool weak, Queue *out);

/* Both set ERR_RESOLVE and are false. */
bool solver_explain_missing(const struct solver_task *task, const struct solver_root *root,
                            struct error *err);
bool solver_explain_problems(const struct solver_task *task, struct solver_roots roots,
                             Solver *solver, struct error *err);

/* Gives each chosen package its "via". */
struct solver_choices solver_trace(const struct solver_task *task, struct solver_roots roots,
                                   const Queue *chosen);
