/* JKS is big-endian: magic, version, count; for each entry a tag, alias, time in milliseconds,
 * certificate type and certificate; then a SHA-1 over the password, a fixed phrase and all that. */
#include "image/keystore.h"

#include <string.h>

#include "base/digest.h"
#include "base/text.h"
#include "base/vec.h"

enum { HEADER_SIZE = 12, TRUSTED_CERTIFICATE = 2, TIME_SIZE = 8, SHA1_SIZE = 20 };

struct certificate {
    struct span before_time, after_time;
};

static bool take_number(struct span *rest, size_t size, uint64_t *out)
{
    if (rest->size < size)
        return false;
    *out = 0;
    for (size_t i = 0; i < size; i++)
        *out = *out << 8 | (unsigned char)rest->data[i];
    *rest = (struct span){ rest->data + size, rest->size - size };
    return true;
}

static bool skip_counted(struct span *rest, size_t count_size)
{
    uint64_t size;

    if (!take_number(rest, count_size, &size) || size > rest->size)
        return false;
    *rest = (struct span){ rest->data + size, rest->size - size };
    return true;
}

static bool take_certificate(struct span *rest, struct certificate *out)
{
    const char *start = rest->data;
    uint64_t tag, time;

    if (!take_number(rest, 4, &tag) || tag != TRUSTED_CERTIFICATE || !skip_counted(rest, 2))
        return false;
    out->before_time = (struct span){ start, (size_t)(rest->data - start) };
    if (!take_number(rest, TIME_SIZE, &time))
        return false;
    start = rest->data;
    if (!skip_counted(rest, 2) || !skip_counted(rest, 4))
        return false;
    out->after_time = (struct span){ start, (size_t)(rest->data - start) };
    return true;
}

/* The alias's length comes before it, so two that differ do so within the shorter. */
static int compare_aliases(const void *a, const void *b)
{
    struct span left = ((const struct certificate *)a)->before_time;
    struct span right = ((const struct certificate *)b)->before_time;

    return memcmp(left.data, right.data, left.size < right.size ? left.size : right.size);
}

static void add_checksum(struct buffer *store)
{
    static const char salt[] = "\0c\0h\0a\0n\0g\0e\0i\0tMighty Aphrodite";
    AUTO_HASHER struct hasher *hasher = hasher_new(HASH_SHA1);

    hasher_add(hasher, salt, sizeof salt - 1);
    hasher_add(hasher, store->data, store->size);

    struct hex hex = hasher_hex(hasher);
    for (size_t i = 0; i < SHA1_SIZE; i++) {
        uint64_t byte;

        if (text_to_unsigned((char[]){ hex.text[2 * i], hex.text[2 * i + 1], 0 }, 16, &byte))
            buffer_add_char(store, (char)byte);
    }
}

bool keystore_settle(struct span keystore, int64_t epoch, struct arena *arena, struct span *out)
{
    AUTO_BUFFER struct buffer settled = { 0 };
    VEC(struct certificate) certificates = { 0 };
    struct span rest = keystore;
    uint64_t magic_and_version, count;

    if (!take_number(&rest, 8, &magic_and_version) || magic_and_version != 0xfeedfeed00000002 ||
        !take_number(&rest, 4, &count))
        return false;
    for (uint64_t i = 0; i < count; i++)
        if (!take_certificate(&rest, VEC_ADD(arena, &certificates)))
            return false;
    if (rest.size != SHA1_SIZE)
        return false;

    VEC_SORT(&certificates, compare_aliases);
    buffer_add(&settled, keystore.data, HEADER_SIZE);
    VEC_EACH (certificate, certificates) {
        buffer_add(&settled, certificate->before_time.data, certificate->before_time.size);
        for (int shift = 56; shift >= 0; shift -= 8)
            buffer_add_char(&settled, (char)((uint64_t)epoch * 1000 >> shift));
        buffer_add(&settled, certificate->after_time.data, certificate->after_time.size);
    }
    add_checksum(&settled);
    *out = (struct span){ buffer_copy(&settled, arena), settled.size };
    return true;
}
