#pragma once

#include "base/io.h"

/* A SHA-256. Parse text into this at the boundary, so that no other string becomes a path. */
struct digest {
    uint8_t bytes[32];
};

/* Room for the longest hash's hex digits. Returned by value: digest_hex(d).text. */
struct hex {
    char text[129];
};

struct digest digest_of(const void *data, size_t size);
MUST_CHECK bool digest_of_fd(int fd, struct digest *out, struct error *err);
/* Takes 64 hex digits, with or without "sha256:". */
MUST_CHECK bool digest_parse(const char *text, struct digest *out);
struct hex digest_hex(struct digest digest);
/* "sha256:" and the digits. */
struct hex digest_name(struct digest digest);
bool digest_equal(struct digest a, struct digest b);

/* The others are for formats that demand them. */
enum hash_kind { HASH_SHA256, HASH_MD5, HASH_SHA1, HASH_SHA384, HASH_SHA512 };

struct hasher;

struct hasher *hasher_new(enum hash_kind kind);
void hasher_release(struct hasher **hasher);
#define AUTO_HASHER CLEANUP(hasher_release)

void hasher_add(struct hasher *hasher, const void *data, size_t size);
/* Adds the text and its end, so that "a", "bc" and "ab", "c" differ. NULL differs from "". */
void hasher_add_field(struct hasher *hasher, const char *text);
struct sink hasher_sink(struct hasher *hasher);
/* For a HASH_SHA256 that has had a multiple of 64 bytes: a text from which a new hasher can go on.
 * hasher_resume() is false if the text is no such state. */
struct hex hasher_state(const struct hasher *hasher);
MUST_CHECK bool hasher_resume(struct hasher *hasher, const char *state);
/* Either one ends the hash. hasher_digest() is for HASH_SHA256. */
struct digest hasher_digest(struct hasher *hasher);
struct hex hasher_hex(struct hasher *hasher);
