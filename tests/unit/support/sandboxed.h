#pragma once

#include "sandbox/sandbox.h"
#include "support/testing.h"

/* A sandbox on the scratch root, with the host's programs in it and the probe as `probe`. */
struct sandbox_spec sandboxed_spec(const struct scratch *scratch);

struct sandboxed {
    struct sandbox_result result;
    const char *output;
};

MUST_CHECK bool sandboxed_try(const struct scratch *scratch, struct sandbox_spec spec,
                              const char *script, struct sandboxed *out, struct error *err);
/* The output of a script for `sh -e`, which must succeed. */
const char *sandboxed_output(const struct scratch *scratch, struct sandbox_spec spec,
                             const char *script);
