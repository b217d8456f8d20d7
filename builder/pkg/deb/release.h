#pragma once

#include "net/signature.h"
#include "recipe/recipe.h"
#include "store/fetch.h"

/* A repository's `options`. */
struct deb_options {
    int priority; /* 0 when it is not given */
    bool check_dates;
    struct signature_policy signatures;
};

/* The Release file of one suite of an apt repository, with its signature and dates checked. */
struct deb_release {
    const struct repository *repository;
    const char *suite;
    struct deb_options options;
    const char *folder; /* "dists/jammy/"; "" for a flat repository at the top */
    bool is_flat;
    bool found; /* an unsigned repository may have no Release file */

    struct strings signers;
    int64_t date;
    int priority; /* as apt's: 500, or less where it says NotAutomatic */
    bool by_hash;
    bool separate_all; /* architecture-independent packages have indexes of their own */
    const char *files; /* the SHA256 field */
};

/* Fills a release of which `repository` and `suite` are set. A file that fails its check is
 * ERR_INTEGRITY, and does not stay in the store. */
MUST_CHECK bool deb_release_fetch(struct deb_release *release, struct fetcher *fetcher,
                                  struct arena *arena, struct error *err);

/* One line of a field that lists files: hash, size and name. */
struct deb_listed_file {
    const char *name;
    struct digest digest;
    uint64_t size;
};

struct deb_listed_files {
    VEC_OF(struct deb_listed_file);
};

/* The well-formed lines of such a field whose names start with `prefix`. */
struct deb_listed_files deb_listed_files(const char *field, const char *prefix,
                                         struct arena *arena);
