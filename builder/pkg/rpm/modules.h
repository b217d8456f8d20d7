#pragma once

#include "base/map.h"
#include "format/yaml.h"

/* Module streams: sets of packages that replace one another, of which one per module is active.
 * Packages are named "name-version.arch", with no epoch of 0, and streams "module:stream". */

#define RPM_MODULES_MOST_BYTES (256 * MIB)

/* One build of a stream. */
struct rpm_module_build {
    const char *module, *stream;
    uint64_t version;
    const struct yaml_node *data;
};

/* Start from a zeroed struct with an arena, read, activate, and then ask. */
struct rpm_modules {
    struct arena *arena;
    VEC(struct rpm_module_build) builds;
    struct pairs defaults, active; /* module: stream */
    struct map visible, modular;   /* package: its stream. `visible` has those of active builds */
    struct map replaced;           /* the package names that active builds have */
};

/* Adds a repository's modules.yaml. */
MUST_CHECK bool rpm_modules_read(struct rpm_modules *modules, struct span text, const char *file,
                                 struct error *err);

/* Activates the recipe's streams, the default ones, and those that they require. `platform` is
 * "el8" or the like, or NULL to accept any. Fails with ERR_RESOLVE. */
MUST_CHECK bool rpm_modules_activate(struct rpm_modules *modules, struct strings wanted,
                                     const char *platform, struct error *err);

bool rpm_modules_is_active(const struct rpm_modules *modules, const char *stream);
/* The streams that have a package of this name, sorted. */
struct strings rpm_modules_offering(const struct rpm_modules *modules, const char *name);
