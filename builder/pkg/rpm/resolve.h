#pragma once

#include "pkg/ecosystem.h"

/* As struct ecosystem's resolve. */
MUST_CHECK bool rpm_resolve(const struct resolve_request *request,
                            const struct package_query *query, struct lock_section *out,
                            struct error *err);
