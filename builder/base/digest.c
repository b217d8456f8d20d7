/* The direct calls start at once. EVP first loads a provider and its configuration, which takes
 * longer than a warm `exec` may. */
#define OPENSSL_API_COMPAT 10101

#include "base/digest.h"

#include <openssl/md5.h>
#include <openssl/sha.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/text.h"

struct hasher {
    enum hash_kind kind;
    union {
        MD5_CTX md5;
        SHA_CTX sha1;
        SHA256_CTX sha256;
        SHA512_CTX sha512;
    };
};

struct hasher *hasher_new(enum hash_kind kind)
{
    struct hasher *hasher = memory_resize(NULL, sizeof *hasher);

    hasher->kind = kind;
    if (kind == HASH_SHA256)
        SHA256_Init(&hasher->sha256);
    else if (kind == HASH_MD5)
        MD5_Init(&hasher->md5);
    else if (kind == HASH_SHA1)
        SHA1_Init(&hasher->sha1);
    else if (kind == HASH_SHA384)
        SHA384_Init(&hasher->sha512);
    else
        SHA512_Init(&hasher->sha512);
    return hasher;
}

void hasher_release(struct hasher **hasher)
{
    free(*hasher);
    *hasher = NULL;
}

void hasher_add(struct hasher *hasher, const void *data, size_t size)
{
    if (hasher->kind == HASH_SHA256)
        SHA256_Update(&hasher->sha256, data, size);
    else if (hasher->kind == HASH_MD5)
        MD5_Update(&hasher->md5, data, size);
    else if (hasher->kind == HASH_SHA1)
        SHA1_Update(&hasher->sha1, data, size);
    else
        SHA512_Update(&hasher->sha512, data, size);
}

void hasher_add_field(struct hasher *hasher, const char *text)
{
    hasher_add(hasher, text ? "+" : "-", 1);
    if (text)
        hasher_add(hasher, text, strlen(text) + 1);
}

static bool write_hasher(void *context, const void *data, size_t size, struct error *err)
{
    (void)err;
    hasher_add(context, data, size);
    return true;
}

struct sink hasher_sink(struct hasher *hasher)
{
    return (struct sink){ write_hasher, hasher };
}

struct digest hasher_digest(struct hasher *hasher)
{
    struct digest digest;

    SHA256_Final(digest.bytes, &hasher->sha256);
    return digest;
}

static struct hex to_hex(const char *prefix, const uint8_t *bytes, size_t size)
{
    struct hex hex = { 0 };
    char *next = stpcpy(hex.text, prefix);

    for (size_t i = 0; i < size; i++) {
        *next++ = "0123456789abcdef"[bytes[i] >> 4];
        *next++ = "0123456789abcdef"[bytes[i] & 15];
    }
    return hex;
}

struct hex hasher_hex(struct hasher *hasher)
{
    uint8_t bytes[SHA512_DIGEST_LENGTH];

    if (hasher->kind == HASH_SHA256)
        return digest_hex(hasher_digest(hasher));
    if (hasher->kind == HASH_MD5) {
        MD5_Final(bytes, &hasher->md5);
        return to_hex("", bytes, MD5_DIGEST_LENGTH);
    }
    if (hasher->kind == HASH_SHA1) {
        SHA1_Final(bytes, &hasher->sha1);
        return to_hex("", bytes, SHA_DIGEST_LENGTH);
    }
    SHA512_Final(bytes, &hasher->sha512);
    return to_hex("", bytes, hasher->sha512.md_len);
}

struct hex hasher_state(const struct hasher *hasher)
{
    const SHA256_CTX *context = &hasher->sha256;
    struct hex state = to_hex("", (const uint8_t *)context->h, sizeof context->h);
    size_t length = strlen(state.text);

    snprintf(state.text + length, sizeof state.text - length, " %llu",
             (unsigned long long)context->Nh << 32 | context->Nl);
    return state;
}

bool hasher_resume(struct hasher *hasher, const char *state)
{
    AUTO_ARENA struct arena *arena = arena_new();
    const char *words_text, *bits_text;
    struct digest words;
    uint64_t bits;

    if (!text_cut(arena, state, " ", &words_text, &bits_text) ||
        !digest_parse(words_text, &words) || !text_to_unsigned(bits_text, 10, &bits) ||
        bits % (8ULL * SHA256_CBLOCK) != 0)
        return false;
    memcpy(hasher->sha256.h, &words, sizeof words);
    hasher->sha256.Nh = (uint32_t)(bits >> 32);
    hasher->sha256.Nl = (uint32_t)bits;
    return true;
}

struct digest digest_of(const void *data, size_t size)
{
    AUTO_HASHER struct hasher *hasher = hasher_new(HASH_SHA256);

    hasher_add(hasher, data, size);
    return hasher_digest(hasher);
}

bool digest_of_fd(int fd, struct digest *out, struct error *err)
{
    AUTO_HASHER struct hasher *hasher = hasher_new(HASH_SHA256);

    if (!sink_write_fd(hasher_sink(hasher), fd, err))
        return false;
    *out = hasher_digest(hasher);
    return true;
}

bool digest_parse(const char *text, struct digest *out)
{
    struct digest digest;

    if (text && text_starts(text, "sha256:"))
        text += strlen("sha256:");
    if (!text || strlen(text) != 2 * sizeof digest.bytes)
        return false;
    for (size_t i = 0; i < sizeof digest.bytes; i++) {
        uint64_t byte;

        if (!text_to_unsigned((char[]){ text[2 * i], text[2 * i + 1], 0 }, 16, &byte))
            return false;
        digest.bytes[i] = (uint8_t)byte;
    }
    *out = digest;
    return true;
}

struct hex digest_hex(struct digest digest)
{
    return to_hex("", digest.bytes, sizeof digest.bytes);
}

struct hex digest_name(struct digest digest)
{
    return to_hex("sha256:", digest.bytes, sizeof digest.bytes);
}

bool digest_equal(struct digest a, struct digest b)
{
    return memcmp(a.bytes, b.bytes, sizeof a.bytes) == 0;
}
