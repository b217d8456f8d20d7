#pragma once

#include "base/list.h"

/* The word that says which targets share a line: alternatives joined by "|". Each is a target's
 * name, or some of its comma-separated parts and then stands for every target that has those. */

/* `chosen` is a subset of `all`, and both are sorted. */
const char *selector_format(struct strings chosen, struct strings all, struct arena *arena);
/* Keeps the order of `all`. Empty when an alternative matches nothing, or they outnumber `all`. */
struct strings selector_match(const char *selector, struct strings all, struct arena *arena);
