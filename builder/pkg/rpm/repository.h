#pragma once

#include "format/reader.h"
#include "net/signature.h"
#include "pkg/solver.h"

#define RPM_REPOMD_MOST_BYTES (4 * MIB)
#define RPM_METADATA_MOST_BYTES (1 * GIB)

/* A file that repomd.xml lists. */
struct rpm_metadata {
    const char *type, *location;
    const char *hash_name, *hash; /* "sha256", and hex digits */
};

/* One yum repository: a folder with repodata/repomd.xml, under an origin's addresses. */
struct rpm_repository {
    const struct repository *settings;
    const char *folder; /* "" for the address itself */
    const char *label;  /* for messages */
    struct fetcher *fetcher;

    bool is_signed; /* repomd.xml is, and so vouches for every hash under it */
    struct strings signers;
    int64_t date;
    VEC(struct rpm_metadata) files;

    int priority; /* higher wins */
    bool module_hotfixes;
    struct strings excluded; /* patterns of package names */
};

struct rpm_repositories {
    VEC_OF(struct rpm_repository);
};

/* Reads each repomd.xml. One with no signature is accepted; one with a wrong signature is not. */
MUST_CHECK bool rpm_repositories_open(const struct resolve_request *request, struct arena *arena,
                                      struct rpm_repositories *out, struct error *err);

/* Adds the repository's keys to a keyring. */
MUST_CHECK bool rpm_repository_keys(const struct rpm_repository *repository,
                                    struct keyring *keyring, struct error *err);
/* Turns a location from the metadata into a path under the origin, which it may not leave. */
MUST_CHECK bool rpm_repository_path(const struct rpm_repository *repository, const char *location,
                                    struct arena *arena, const char **out, struct error *err);

/* NULL when repomd.xml lists no file of this type. */
const struct rpm_metadata *rpm_repository_find(const struct rpm_repository *repository,
                                               const char *type);
/* Fetches a file and checks its hash. With out_found, one that the server lacks is no error. */
MUST_CHECK bool rpm_repository_fetch(const struct rpm_repository *repository,
                                     const struct rpm_metadata *file, int *out_fd, bool *out_found,
                                     struct error *err);
/* Fetches and decompresses one. */
MUST_CHECK bool rpm_repository_read(const struct rpm_repository *repository,
                                    const struct rpm_metadata *file, uint64_t limit,
                                    struct arena *arena, struct span *out, bool *out_found,
                                    struct error *err);

/* Fetches any file of the repository whose hash is given by name, as in struct rpm_metadata. */
MUST_CHECK bool rpm_repository_download(const struct rpm_repository *repository,
                                        const struct rpm_metadata *file, uint64_t limit,
                                        struct document *out, int *out_fd, struct error *err);
