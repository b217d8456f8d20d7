#pragma once

#include "base/error.h"

typedef bool pool_task(void *context, size_t index, struct error *err);

/* Calls the task for each index below `count`, taken in order by up to `jobs` threads, the
 * caller's among them. After a failure or a signal no more start, and the failure with the lowest
 * index is reported. */
MUST_CHECK bool pool_run(unsigned jobs, size_t count, pool_task *task, void *context,
                         struct error *err);

/* The CPUs that this process may use. */
unsigned pool_cpu_count(void);
