#pragma once

#include "recipe/schema.h"

/* Completes draft->recipe: merges in the preset that the draft names, if any, and settles the
 * repositories' addresses and defaults. */
MUST_CHECK bool preset_apply(struct draft *draft, const struct decoder *target, struct error *err);
