#pragma once

#include "format/json.h"
#include "job/job.h"

struct difference {
    bool differs;
    struct strings lines; /* for people */
    json_t *json;         /* the same for programs; the caller owns it */
};

/* Compares two locks, two runs, a lock with a run's, or two images. Needs no recipe. */
MUST_CHECK bool job_diff(struct job *job, const char *first, const char *second,
                         struct difference *out, struct error *err);
