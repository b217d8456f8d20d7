#include "format/json.h"

#include <string.h>

bool json_parse(struct span text, json_t **out, struct error *err)
{
    json_error_t problem;
    json_t *value = json_loadb(text.data, text.size, JSON_DECODE_ANY, &problem);

    if (!value)
        return error_set(err, ERR_INTEGRITY, "malformed JSON in line %d: %s", problem.line,
                         problem.text);
    *out = value;
    return true;
}

static int add_chunk(const char *data, size_t size, void *buffer)
{
    buffer_add(buffer, data, size);
    return 0;
}

struct span json_format(const json_t *value, struct arena *arena)
{
    AUTO_BUFFER struct buffer text = { 0 };

    json_dump_callback(value, add_chunk, &text,
                       JSON_INDENT(2) | JSON_ENCODE_ANY | JSON_REAL_PRECISION(10));
    buffer_add_char(&text, '\n');
    return (struct span){ buffer_copy(&text, arena), text.size };
}

/* The length of the UTF-8 sequence that starts here, or 0 if it is not valid. */
static size_t sequence_length(const unsigned char *bytes)
{
    static const uint32_t smallest[] = { 0, 0, 0x80, 0x800, 0x10000 };

    if (bytes[0] < 0x80)
        return 1;
    if (bytes[0] < 0xc0 || bytes[0] >= 0xf8)
        return 0;

    size_t length = 2 + (size_t)(bytes[0] >= 0xe0) + (size_t)(bytes[0] >= 0xf0);
    uint32_t point = bytes[0] & (0x7fU >> length);
    for (size_t i = 1; i < length; i++) {
        if ((bytes[i] & 0xc0) != 0x80)
            return 0;
        point = point << 6 | (bytes[i] & 0x3fU);
    }
    bool surrogate = point >= 0xd800 && point <= 0xdfff;
    return point < smallest[length] || point > 0x10ffff || surrogate ? 0 : length;
}

json_t *json_text(const char *text)
{
    AUTO_BUFFER struct buffer valid = { 0 };

    if (!text)
        return json_null();
    while (*text) {
        size_t length = sequence_length((const unsigned char *)text);

        if (length)
            buffer_add(&valid, text, length);
        else
            buffer_add_text(&valid, "\xef\xbf\xbd");
        text += length ? length : 1;
    }
    return json_string(buffer_text(&valid));
}

void json_set_text(json_t *object, const char *key, const char *text)
{
    json_object_set_new(object, key, json_text(text));
}

const char *json_get_text(const json_t *object, const char *key)
{
    return json_string_value(json_object_get(object, key));
}
