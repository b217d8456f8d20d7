#pragma once

#include "pkg/rpm/repository.h"

/* Decompressed, per file. */
#define RPM_XML_MOST_BYTES (8 * GIB)

/* Every package that a resolution may choose from, in a libsolv pool. */
struct rpm_catalog {
    struct arena *arena;
    const struct resolve_request *request;
    Pool *pool;
    struct rpm_repositories repositories;
    struct map restored;          /* "name-version.arch": the lock entry that it came from */
    struct strings no_file_lists; /* repositories whose file lists were wanted and are missing */
};

/* Takes a catalog with arena, request and pool. Loads the recipe's repositories, the packages of
 * `installed` if given, and the locked packages that the repositories have dropped. */
MUST_CHECK bool rpm_catalog_load(struct rpm_catalog *catalog, const struct tree *installed,
                                 struct error *err);

/* Makes packages provide the paths that are required or among `names`. The large file lists are
 * fetched only if `names` can lead to a path that the primary metadata lacks. */
MUST_CHECK bool rpm_catalog_provide_files(struct rpm_catalog *catalog, struct strings names,
                                          struct error *err);

/* NULL for an installed package. */
struct rpm_repository *rpm_catalog_repository(const Solvable *solvable);
/* With no epoch of 0. */
const char *rpm_catalog_version(const Solvable *solvable);
/* "name-version.arch" */
const char *rpm_catalog_label(const Solvable *solvable, struct arena *arena);
