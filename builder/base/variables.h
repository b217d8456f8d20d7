#pragma once

#include "base/list.h"

/* Replaces $NAME and ${NAME} with their values. An empty or unset one that is a whole item of a
 * list takes its colon along, since an empty item of a search path means the working directory.
 * "$$" is one dollar sign, and any other stays as it is. */
const char *variables_expand(struct arena *arena, const char *text, struct pairs values);
/* Sets each of `changes` in turn, expanded with the values so far. */
void variables_apply(struct arena *arena, struct pairs *values, struct pairs changes);
