#pragma once

#include "base/digest.h"
#include "net/signature.h"
#include "pkg/rpm/package.h"

/* What rpm itself accepts: CentOS 7 signs with SHA-1 on aarch64, and packages that AlmaLinux 8
 * still ships were signed with a key that has since expired. */
#define RPM_SIGNATURE_POLICY                                                                       \
    ((struct signature_policy){ .allow_sha1 = true, .allow_expired_keys = true })

/* Succeeds when the keyring vouches for both header and payload: by one signature over the two, or
 * by a signature over a header that holds the payload's digest. Every such signature and digest in
 * the package must be right. Adds the signers' fingerprints to *signers. Thread-safe. */
MUST_CHECK bool rpm_verify_package(const struct rpm_package *package, int fd,
                                   const struct keyring *keyring, struct arena *arena,
                                   struct strings *signers, struct error *err);

/* Checks the digests that a package holds of its own header and payload. They show damage, and
 * nothing about who made it. */
MUST_CHECK bool rpm_verify_digests(const struct rpm_package *package, int fd, struct error *err);

/* Compares the hash of all that follows `offset` with hex digits. `what` starts the message. */
MUST_CHECK bool rpm_verify_hash(int fd, uint64_t offset, enum hash_kind kind, const char *expected,
                                const char *what, struct error *err);
