#pragma once

#include "base/arch.h"
#include "base/digest.h"
#include "fs/manifest.h"
#include "store/store.h"

/* A finished image: a folder with rootfs/, its manifest and image.json. It is never changed. */
struct image {
    const char *path, *root_path;
    struct digest digest; /* the SHA-256 of its uncompressed tar export */
    const struct arch *arch;
    int64_t epoch;
    uint64_t size;
    struct pairs env; /* complete: PATH, the recipe's `env`, and the ABI fixes */
};

/* The area of the store whose slots are images. */
#define IMAGE_AREA "images"

/* Files that an image built from a recipe has. */
#define IMAGE_RECIPE_PATH "/etc/cloche/recipe.yaml"
#define IMAGE_LOCK_PATH "/etc/cloche/recipe.lock"
#define IMAGE_ENV_PATH "/etc/cloche/environment.json"
#define IMAGE_FORMAT_PATH "/etc/cloche/image-format" /* from format 3 on */

/* Reads image.json alone, so it takes no longer for a larger image. */
MUST_CHECK bool image_open(const char *path, struct arena *arena, struct image *out,
                           struct error *err);
MUST_CHECK bool image_read_manifest(const struct image *image, struct arena *arena,
                                    struct entries *out, struct error *err);
/* The uncompressed tar; with an unset sink, only the check. ERR_INTEGRITY if the files no longer
 * match the digest, after which image_open() fails too. */
MUST_CHECK bool image_write_tar(const struct image *image, struct sink output, struct error *err);

/* Always false. If the error of reading the image shows damage, says so in it, and sees that the
 * image is made again. */
bool image_failed(const struct image *image, struct error *err);
/* For an image that another is about to be made from. It compares each file's size and time with
 * the manifest, and once a day the content too. It fails as image_write_tar() does. */
MUST_CHECK bool image_check(const struct image *image, struct error *err);

/* Makes an image of the folder `path`, whose rootfs/ is complete: seals the tree, takes the
 * environment from IMAGE_ENV_PATH if it is there, and writes manifest and image.json. */
MUST_CHECK bool image_seal(const char *path, const struct owners *owners, const struct arch *arch,
                           int64_t epoch, struct arena *arena, struct image *out,
                           struct error *err);

struct image_origin {
    struct store *store;
    unsigned jobs;
    const struct image *parent; /* whose files it was made on as hard links, or NULL */
};

/* As image_seal(), and its files become hard links to the equal ones of the store's other images.
 */
MUST_CHECK bool image_seal_shared(struct image_origin origin, const char *path,
                                  const struct owners *owners, const struct arch *arch,
                                  int64_t epoch, struct error *err);
/* Lays the image's files and owners into an empty tree. With `share`, regular files are hard links
 * to the image's, and so may be replaced but never changed in place. With `widened`, the tree is
 * left as access_widen() leaves it. */
MUST_CHECK bool image_clone(const struct image *image, struct tree into, struct owners *owners,
                            bool share, struct arena *arena, struct entries *widened,
                            struct error *err);
/* The same with `share`, for some entries of its manifest, and any tree. */
MUST_CHECK bool image_link_entries(const struct image *image, struct entries entries,
                                   struct tree into, struct owners *owners, struct error *err);
