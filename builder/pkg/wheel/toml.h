#pragma once

#include "base/error.h"
#include "base/map.h"

/* The strings of a TOML document, which is all that cloche needs of pyproject.toml. It maps a whole
 * dotted key to a `struct strings`: the one string, or those in the array. Other values give an
 * empty list. Bad syntax is ERR_INTEGRITY. */
MUST_CHECK bool toml_read_strings(const char *text, struct arena *arena, struct map *out,
                                  struct error *err);
