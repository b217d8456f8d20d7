#pragma once

#include "base/error.h"
#include "base/list.h"

/* Evaluates an environment marker of PEP 508, such as `python_version < "3.8"`. A variable that
 * `environment` lacks is empty, and `extra` may be NULL. Bad syntax is ERR_RECIPE. */
MUST_CHECK bool marker_evaluate(const char *text, struct pairs environment, const char *extra,
                                bool *out_holds, struct error *err);
/* Checks the syntax alone. */
MUST_CHECK bool marker_check(const char *text, struct error *err);
