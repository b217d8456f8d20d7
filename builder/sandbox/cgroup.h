#pragma once

#include "sandbox/sandbox.h"

/* A version 2 control group that holds one command to its memory limit. */
struct cgroup {
    const char *path; /* NULL: there is none */
    int procs_fd;     /* a process joins by writing "0" here */
};

void cgroup_release(struct cgroup *group);
#define AUTO_CGROUP CLEANUP(cgroup_release)
#define CGROUP_NONE ((struct cgroup){ NULL, -1 })

/* A folder in which this user may make groups with a memory limit, or NULL. */
const char *cgroup_find_delegated(struct arena *arena);
/* CGROUP_NONE where the host delegates nothing. */
struct cgroup cgroup_create(uint64_t memory_bytes, struct arena *arena);
/* Corrects the outcome and the peak with what the kernel counted. */
void cgroup_judge(const struct cgroup *group, struct sandbox_result *result);
