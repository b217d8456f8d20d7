#pragma once

#include "fs/place.h"
#include "pkg/assembly.h"
#include "pkg/deb/database.h"

/* Moves staged packages into the root by dpkg's rules: diversions, overrides, Replaces, conffiles
 * and owners by name. */
struct deb_unpacker {
    struct assembly *assembly;
    struct placer placer;
    struct dpkg_rules rules; /* read them again after any script has run */
    struct map file_owners;  /* absolute path: struct staged_deb */
};

struct deb_unpacker deb_unpacker_make(struct assembly *assembly);

/* Links the files into place and records nothing, so that there is a shell for the first scripts.
 * deb_unpack() must follow. */
MUST_CHECK bool deb_unpack_ahead(struct deb_unpacker *unpacker, struct staged_deb *package,
                                 struct error *err);
MUST_CHECK bool deb_unpack(struct deb_unpacker *unpacker, struct staged_deb *package,
                           struct error *err);
