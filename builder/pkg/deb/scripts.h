#pragma once

#include "pkg/assembly.h"
#include "pkg/deb/plan.h"

/* Running maintainer scripts and dpkg inside the image. A failure names the package. */

/* Runs the preinst, which the package must have, as dpkg does for a first installation. */
MUST_CHECK bool deb_run_preinst(struct assembly *assembly, const struct deb_plan *plan,
                                const struct staged_deb *package, struct error *err);
/* Has dpkg unpack the files NAME.deb of the assembly's scratch folder. */
MUST_CHECK bool deb_run_unpack(struct assembly *assembly, struct staged_debs packages,
                               struct error *err);
/* Triggers wait for deb_run_pending(). */
MUST_CHECK bool deb_run_configure(struct assembly *assembly, struct staged_debs packages,
                                  struct error *err);
MUST_CHECK bool deb_run_pending(struct assembly *assembly, struct error *err);
