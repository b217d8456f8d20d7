#include "pkg/wheel/record.h"

#include <string.h>

#include "base/text.h"

/* One CSV field, where "" inside quotes stands for a quote. */
static const char *take_field(struct arena *arena, const char **at)
{
    AUTO_BUFFER struct buffer field = { 0 };
    bool quoted = false;

    for (; **at && (quoted || !strchr(",\r\n", **at)); ++*at) {
        if (**at != '"' || (quoted && (*at)[1] == '"' && ++*at))
            buffer_add_char(&field, **at);
        else
            quoted = !quoted;
    }
    *at += **at == ',';
    return buffer_copy(&field, arena);
}

struct record record_parse(struct arena *arena, const char *text)
{
    struct record record = { 0 };

    while (*(text += strspn(text, "\r\n"))) {
        struct record_row *row = VEC_ADD(arena, &record);

        row->path = take_field(arena, &text);
        row->hash = take_field(arena, &text);
        row->size = take_field(arena, &text);
        text += strcspn(text, "\r\n");
    }
    return record;
}

static int compare_rows(const void *a, const void *b)
{
    return strcmp(((const struct record_row *)a)->path, ((const struct record_row *)b)->path);
}

struct span record_format(struct arena *arena, struct record *record)
{
    AUTO_BUFFER struct buffer out = { 0 };

    VEC_SORT(record, compare_rows);
    VEC_EACH (row, *record) {
        if (strpbrk(row->path, ",\""))
            buffer_printf(&out, "\"%s\"", text_replace(arena, row->path, "\"", "\"\""));
        else
            buffer_add_text(&out, row->path);
        buffer_printf(&out, ",%s,%s\n", row->hash, row->size);
    }
    return span_of(buffer_copy(&out, arena));
}

/* URL-safe base64 with no padding. It is shorter than the hex digits, so it fits. */
static struct hex to_base64(const char *hex)
{
    static const char alphabet[] =
        "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789-_";
    struct hex out = { 0 };
    unsigned bits = 0, count = 0;
    size_t size = 0;

    for (; *hex; hex++) {
        bits = bits << 4 | (unsigned)(*hex <= '9' ? *hex - '0' : *hex - 'a' + 10);
        count += 4;
        if (count >= 6) {
            count -= 6;
            out.text[size++] = alphabet[bits >> count & 63];
        }
    }
    if (count)
        out.text[size] = alphabet[bits << (6 - count) & 63];
    return out;
}

struct record_row record_row_for(struct arena *arena, const char *path, struct digest digest,
                                 uint64_t size)
{
    return (struct record_row){
        path,
        arena_printf(arena, "sha256=%s", to_base64(digest_hex(digest).text).text),
        arena_printf(arena, "%ju", (uintmax_t)size),
    };
}

bool record_hash_kind(const struct record_row *row, enum hash_kind *out)
{
    *out = text_starts(row->hash, "sha512=")   ? HASH_SHA512
           : text_starts(row->hash, "sha384=") ? HASH_SHA384
                                               : HASH_SHA256;
    return *out != HASH_SHA256 || text_starts(row->hash, "sha256=");
}

/* Some tools pad the base64, and a few write hex digits. */
bool record_hash_is(const struct record_row *row, const char *hex)
{
    const char *stated = strchr(row->hash, '=');
    const char *rest = stated ? text_after(stated + 1, to_base64(hex).text) : NULL;

    return rest ? !rest[strspn(rest, "=")] : stated && text_equal(stated + 1, hex);
}
