#pragma once

#include "base/buffer.h"
#include "base/error.h"
#include "base/list.h"

/* OpenPGP signatures, checked by the host's gpgv and decided on its status lines. One good
 * signature by a given key is enough, whatever unknown keys signed too; a bad one never passes.
 * A refusal is ERR_INTEGRITY. These calls are thread-safe. */
struct keyring {
    struct buffer packets;
};

void keyring_release(struct keyring *keyring);
#define AUTO_KEYRING CLEANUP(keyring_release)

/* Start from a zeroed struct. Takes one or several keys, armored or binary. Anything else is
 * ERR_RECIPE; `name` is for that message. */
MUST_CHECK bool keyring_add(struct keyring *keyring, const char *name, struct span key,
                            struct error *err);

struct signature_policy {
    bool allow_sha1;
    bool allow_expired_keys;
};

/* What a detached signature covers: `bytes`, and then `size` bytes of *fd from `offset`. */
struct signed_data {
    struct span bytes;
    const int *fd;
    uint64_t offset, size;
};

/* out_signers gets the sorted fingerprints of the primary keys whose signatures are good. */
MUST_CHECK bool signature_check_detached(const struct keyring *keyring,
                                         struct signature_policy policy, struct span signature,
                                         struct signed_data data, struct arena *arena,
                                         struct strings *out_signers, struct error *err);

/* out_text is what gpgv says was signed. Text before or after the signed message is refused. */
MUST_CHECK bool signature_check_clearsigned(const struct keyring *keyring,
                                            struct signature_policy policy, struct span document,
                                            struct arena *arena, struct span *out_text,
                                            struct strings *out_signers, struct error *err);

/* The text of a clearsigned document with no check at all. Any other document is returned whole. */
struct span signature_strip(struct span document, struct arena *arena);
