#pragma once

#include "pkg/rpm/catalog.h"
#include "pkg/rpm/modules.h"

#define RPM_PACKAGE_MOST_BYTES (16 * GIB)

/* Turns a solution into the lock's entries, repositories and epoch. A hash that no signed
 * repomd.xml backs is locked only after the package was fetched and its own signature checked,
 * unless its repository is `unsigned`. */
MUST_CHECK bool rpm_pin(const struct rpm_catalog *catalog, const struct rpm_modules *modules,
                        struct solver_choices choices, struct lock_section *out, struct error *err);
