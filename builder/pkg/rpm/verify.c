#include "pkg/rpm/verify.h"

#include <strings.h>

/* OpenPGP's numbers, which rpm uses for its own digests too. */
enum { OPENPGP_SHA256 = 8, OPENPGP_SHA384 = 9, OPENPGP_SHA512 = 10 };

bool rpm_verify_hash(int fd, uint64_t offset, enum hash_kind kind, const char *expected,
                     const char *what, struct error *err)
{
    AUTO_HASHER struct hasher *hasher = hasher_new(kind);

    if (lseek(fd, (off_t)offset, SEEK_SET) < 0)
        return error_errno(err, "seek");
    if (!sink_write_fd(hasher_sink(hasher), fd, err))
        return false;

    struct hex actual = hasher_hex(hasher);
    if (strcasecmp(actual.text, expected) != 0)
        return error_set(err, ERR_INTEGRITY, "%s: its hash is %s, not %s", what, actual.text,
                         expected);
    return true;
}

static bool check_payload_digest(const struct rpm_package *package, int fd, const char *digest,
                                 struct error *err)
{
    uint32_t algorithm =
        rpm_header_number(&package->header, RPM_TAG_PAYLOAD_DIGEST_KIND, OPENPGP_SHA256);
    enum hash_kind kind = algorithm == OPENPGP_SHA512   ? HASH_SHA512
                          : algorithm == OPENPGP_SHA384 ? HASH_SHA384
                                                        : HASH_SHA256;

    if (kind == HASH_SHA256 && algorithm != OPENPGP_SHA256)
        return error_set(err, ERR_INTEGRITY, "its payload digest is of the unknown kind %u",
                         algorithm);
    return rpm_verify_hash(fd, package->payload_offset, kind, digest, "its payload was altered",
                           err);
}

static bool header_matches(const struct rpm_package *package, unsigned tag, enum hash_kind kind)
{
    const char *expected = rpm_header_text(&package->signatures, tag);
    AUTO_HASHER struct hasher *hasher = hasher_new(kind);

    hasher_add(hasher, package->signed_header.data, package->signed_header.size);
    return !expected || strcasecmp(hasher_hex(hasher).text, expected) == 0;
}

bool rpm_verify_digests(const struct rpm_package *package, int fd, struct error *err)
{
    const char *digest = rpm_header_text(&package->header, RPM_TAG_PAYLOAD_DIGEST);

    if (!header_matches(package, RPM_SIGNATURE_SHA1_HEADER, HASH_SHA1) ||
        !header_matches(package, RPM_SIGNATURE_SHA256_HEADER, HASH_SHA256))
        return error_set(err, ERR_INTEGRITY,
                         "its header was altered: it does not match its digest");
    return !digest || check_payload_digest(package, fd, digest, err);
}

static struct span find_signature(const struct rpm_package *package, unsigned rsa_tag,
                                  unsigned dsa_tag)
{
    struct span signature = rpm_header_bytes(&package->signatures, rsa_tag);

    return signature.size ? signature : rpm_header_bytes(&package->signatures, dsa_tag);
}

static bool check_signature(struct span signature, struct signed_data data,
                            const struct keyring *keyring, struct arena *arena,
                            struct strings *signers, struct error *err)
{
    struct strings found = { 0 };

    if (!signature.size)
        return true;
    if (!signature_check_detached(keyring, RPM_SIGNATURE_POLICY, signature, data, arena, &found,
                                  err))
        return false;
    strings_extend(arena, signers, found);
    strings_sort(signers);
    return true;
}

bool rpm_verify_package(const struct rpm_package *package, int fd, const struct keyring *keyring,
                        struct arena *arena, struct strings *signers, struct error *err)
{
    struct span of_header =
        find_signature(package, RPM_SIGNATURE_RSA_HEADER, RPM_SIGNATURE_DSA_HEADER);
    struct span of_whole =
        find_signature(package, RPM_SIGNATURE_RSA_WHOLE, RPM_SIGNATURE_DSA_WHOLE);
    const char *digest = rpm_header_text(&package->header, RPM_TAG_PAYLOAD_DIGEST);
    struct signed_data header = { .bytes = package->signed_header }, whole = header;

    if (!of_header.size && !of_whole.size)
        return error_set(err, ERR_INTEGRITY, "the package is not signed");
    if (!of_whole.size && !digest)
        return error_set(err, ERR_INTEGRITY,
                         "only its header is signed, and that holds no digest of the payload");

    whole.fd = &fd;
    whole.offset = package->payload_offset;
    whole.size = package->size - package->payload_offset;
    if (!check_signature(of_header, header, keyring, arena, signers, err))
        return error_wrap(err, "the signature of its header");
    if (!check_signature(of_whole, whole, keyring, arena, signers, err))
        return error_wrap(err, "the signature of its header and payload");
    return rpm_verify_digests(package, fd, err);
}
