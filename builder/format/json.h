#pragma once

#include <jansson.h>

#include "base/buffer.h"
#include "base/error.h"

#define AUTO_JSON CLEANUP(json_decrefp)

/* Malformed text is ERR_INTEGRITY, with the line. */
MUST_CHECK bool json_parse(struct span text, json_t **out, struct error *err);
/* Indented, with keys in the order in which they were set, and a line end. */
struct span json_format(const json_t *value, struct arena *arena);

/* A string from any bytes: what is not UTF-8 becomes U+FFFD. NULL gives null. */
json_t *json_text(const char *text);
void json_set_text(json_t *object, const char *key, const char *text);
/* NULL when the member is missing or no string. It lives as long as the object. */
const char *json_get_text(const json_t *object, const char *key);
