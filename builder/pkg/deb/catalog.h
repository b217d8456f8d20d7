#pragma once

#include "pkg/deb/index.h"
#include "pkg/deb/release.h"
#include "pkg/deb/resolve.h"

/* Private to resolving. */

/* One index: a component of a suite, for one architecture or for sources. */
struct deb_shelf {
    const struct deb_release *release;
    struct deb_index index;
};

struct deb_catalog {
    const struct arch *arch;       /* NULL for source packages */
    VEC(struct deb_shelf) shelves; /* in the recipe's order */
};

struct deb_offer {
    const struct deb_release *release; /* NULL for what no repository offers */
    struct span stanza;
    const char *name, *version, *arch;
    size_t order;
};

struct deb_offers {
    VEC_OF(struct deb_offer);
};

/* Reads name, version and architecture. False when the stanza lacks one. */
MUST_CHECK bool deb_offer_read(struct span stanza, struct arena *arena, struct deb_offer *out);
/* What has this name or provides it, for the catalog's architecture. By name, and then best first:
 * by priority, version and the recipe's order. */
struct deb_offers deb_catalog_offers(const struct deb_catalog *catalog, struct span name,
                                     struct arena *arena);
struct strings deb_catalog_names(const struct deb_catalog *catalog, struct arena *arena);

/* A binary package as the lock holds it. ERR_INTEGRITY when it cannot be pinned. */
MUST_CHECK bool deb_offer_entry(const struct deb_offer *offer, struct arena *arena,
                                struct lock_entry *out, struct error *err);
/* A relative path from an index, without "./". ERR_INTEGRITY when it is not one. */
MUST_CHECK bool deb_clean_path(const char *path, struct arena *arena, const char **out,
                               struct error *err);
