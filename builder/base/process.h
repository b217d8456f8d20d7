#pragma once

#include "base/io.h"
#include "base/list.h"

/* A trusted program of the host, such as gpgv or git. Anything else goes through sandbox/. */
struct process_spec {
    struct strings argv; /* the first is an absolute path: see process_find() */
    struct strings env;  /* the whole environment, as NAME=VALUE */
    const char *directory;
    struct span input;
    struct sink output; /* unset: stdout is collected in the result */
    unsigned timeout_s; /* 0: none */
};

struct process_result {
    int status; /* as a shell reports it: 128 plus the signal, if one ended it */
    struct span output;
    const char *errors; /* the end of stderr */
};

/* Fails when the program cannot start, outlasts its time or cloche is interrupted. Its exit status
 * is the caller's to judge. */
MUST_CHECK bool process_run(const struct process_spec *spec, struct arena *arena,
                            struct process_result *out, struct error *err);

/* Searches the absolute folders of PATH. NULL when the program is not installed. */
const char *process_find(struct arena *arena, const char *name);
