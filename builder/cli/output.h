#pragma once

#include "format/json.h"

/* Results, on stdout. main() notices a failed write, so commands need not check. */

void output_json(const json_t *value);
/* Adds a line end, and escapes control characters: names may come from anyone. */
PRINTF(1) void output_line(const char *fmt, ...);
