#pragma once

#include "base/digest.h"

/* Feeds a hasher on a thread of its own, while the caller makes the next bytes. */
struct background_hash;

MUST_CHECK bool background_hash_start(struct hasher *hasher, struct background_hash **out,
                                      struct error *err);
/* Waits until the hasher has all that was added. */
void background_hash_release(struct background_hash **hash);
#define AUTO_BACKGROUND_HASH CLEANUP(background_hash_release)

void background_hash_add(struct background_hash *hash, const void *data, size_t size);
