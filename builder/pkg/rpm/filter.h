#pragma once

#include "pkg/rpm/catalog.h"
#include "pkg/rpm/modules.h"

/* Fills `modules` from the catalog's repositories and recipe. Then takes out of the pool what dnf
 * hides: the packages of inactive streams, and ordinary packages that an active stream replaces. */
MUST_CHECK bool rpm_filter_modules(struct rpm_catalog *catalog, struct rpm_modules *modules,
                                   struct error *err);
