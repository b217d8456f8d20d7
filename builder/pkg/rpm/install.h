#pragma once

#include "pkg/assembly.h"

/* As struct ecosystem's install and tidy. */
MUST_CHECK bool rpm_install(struct assembly *assembly, struct lock_entries packages,
                            struct error *err);
MUST_CHECK bool rpm_tidy(struct assembly *assembly, struct error *err);
