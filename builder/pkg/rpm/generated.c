#include "pkg/rpm/generated.h"

#include <endian.h>
#include <string.h>

#include "base/digest.h"
#include "base/text.h"
#include "pkg/rpm/rewrite.h"

#define MOST_BYTES (16 * MIB)

enum { SECONDS_PER_DAY = 86400, SHA1_SIZE = 20 };

/* A line's third field is the day on which the password was set. */
static bool clamp_shadow(struct tree root, const char *path, int64_t epoch, struct error *err)
{
    AUTO_ARENA struct arena *arena = arena_new();
    AUTO_BUFFER struct buffer clamped = { 0 };
    uint64_t last_day = (uint64_t)epoch / SECONDS_PER_DAY;
    bool changed = false;
    struct span content;

    if (!rewrite_load(root, path, MOST_BYTES, arena, &content, err))
        return false;

    struct strings lines = strings_split(arena, content.data, "\n");
    VEC_EACH (line, lines) {
        const char *user, *password, *day_text, *rest;
        uint64_t day;

        if (text_cut(arena, *line, ":", &user, &rest) &&
            text_cut(arena, rest, ":", &password, &rest) &&
            text_cut(arena, rest, ":", &day_text, &rest) && text_to_unsigned(day_text, 10, &day) &&
            day > last_day) {
            buffer_printf(&clamped, "%s:%s:%ju:%s\n", user, password, (uintmax_t)last_day, rest);
            changed = true;
        } else {
            buffer_printf(&clamped, "%s\n", *line);
        }
    }
    return !changed || rewrite_save(root, path, buffer_span(&clamped), err);
}

struct cursor {
    char *at;
    size_t left;
    bool overrun;
};

static void skip(struct cursor *cursor, uint64_t size)
{
    cursor->overrun |= size > cursor->left;
    if (!cursor->overrun) {
        cursor->at += size;
        cursor->left -= size;
    }
}

/* Big-endian. */
static uint64_t take_number(struct cursor *cursor, size_t size)
{
    const char *bytes = cursor->at;
    uint64_t number = 0;

    skip(cursor, size);
    for (size_t i = 0; !cursor->overrun && i < size; i++)
        number = number << 8 | (uint8_t)bytes[i];
    return number;
}

/* A JKS file lists certificates, each with the time when it was added. True if it is one that holds
 * nothing else, and some time changed. */
static bool clamp_certificates(struct cursor cursor, int64_t epoch)
{
    enum { VERSION = 2, TRUSTED_CERTIFICATE = 2 };
    uint64_t epoch_ms = (uint64_t)epoch * 1000, stored = htobe64(epoch_ms);
    bool changed = false;

    if (take_number(&cursor, 4) != 0xfeedfeed || take_number(&cursor, 4) != VERSION)
        return false;
    for (uint64_t count = take_number(&cursor, 4); count; count--) {
        if (take_number(&cursor, 4) != TRUSTED_CERTIFICATE)
            return false;
        skip(&cursor, take_number(&cursor, 2)); /* its alias */

        char *time = cursor.at;
        if (take_number(&cursor, sizeof stored) > epoch_ms) {
            memcpy(time, &stored, sizeof stored);
            changed = true;
        }
        skip(&cursor, take_number(&cursor, 2)); /* "X.509" */
        skip(&cursor, take_number(&cursor, 4));
    }
    return changed && !cursor.overrun && cursor.left == SHA1_SIZE;
}

/* The file ends in a SHA-1 of its password in UTF-16, a fixed phrase and all that went before. */
static void sign_key_store(char *bytes, size_t size, struct arena *arena)
{
    static const char password[] = "\0c\0h\0a\0n\0g\0e\0i\0t", phrase[] = "Mighty Aphrodite";
    AUTO_HASHER struct hasher *hasher = hasher_new(HASH_SHA1);

    hasher_add(hasher, password, sizeof password - 1);
    hasher_add(hasher, phrase, sizeof phrase - 1);
    hasher_add(hasher, bytes, size - SHA1_SIZE);

    struct hex sum = hasher_hex(hasher);
    for (size_t i = 0; i < SHA1_SIZE; i++) {
        uint64_t byte;

        if (text_to_unsigned(arena_copy(arena, sum.text + 2 * i, 2), 16, &byte))
            bytes[size - SHA1_SIZE + i] = (char)byte;
    }
}

static bool clamp_key_store(struct tree root, const char *path, int64_t epoch, struct error *err)
{
    AUTO_ARENA struct arena *arena = arena_new();
    struct span content;

    if (!rewrite_load(root, path, MOST_BYTES, arena, &content, err))
        return false;

    char *bytes = arena_copy(arena, content.data, content.size);
    if (!clamp_certificates((struct cursor){ .at = bytes, .left = content.size }, epoch))
        return true;
    sign_key_store(bytes, content.size, arena);
    return rewrite_save(root, path, (struct span){ bytes, content.size }, err);
}

bool rpm_generated_clamp(struct tree root, int64_t epoch, struct error *err)
{
    return clamp_shadow(root, "/etc/shadow", epoch, err) &&
           clamp_shadow(root, "/etc/shadow-", epoch, err) &&
           clamp_key_store(root, "/etc/pki/ca-trust/extracted/java/cacerts", epoch, err);
}
