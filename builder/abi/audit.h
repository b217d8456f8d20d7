#pragma once

#include "abi/survey.h"

/* Each adds to the findings of an open survey. */

/* Every rule, on every file. Where a verdict depends on the order of loading, it is a warning with
 * an order that shows it. */
MUST_CHECK bool audit_tree(struct survey *survey, struct error *err);

struct audit_process {
    const char *program;  /* NULL: any that needs only libc */
    struct strings loads; /* for dlopen(), each as PATH or PATH:global */
    /* It was seen to run. All loads but the last are known to work, with flags that are unknown, so
     * symbols are bound only in the last, and only with `lacks_symbol`. */
    bool observed, lacks_symbol;
};

struct audit_outcome {
    size_t loaded;                   /* how many of the loads succeed */
    uint64_t tls_taken, tls_surplus; /* bytes */
};

/* The exact verdict on one process, up to its first failure. A program that is missing, or that no
 * glibc loader of the tree would start, is ERR_USAGE. */
MUST_CHECK bool audit_process(struct survey *survey, const struct audit_process *process,
                              struct audit_outcome *out, struct error *err);
