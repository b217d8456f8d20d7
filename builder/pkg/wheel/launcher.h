#pragma once

#include "base/buffer.h"
#include "base/error.h"
#include "base/list.h"

/* The programs that entry_points.txt asks for: each one's file name and text. A name or a target
 * that is not plain is ERR_INTEGRITY. */
MUST_CHECK bool launchers_from_entry_points(const char *text, const char *interpreter,
                                            struct arena *arena, struct pairs *out,
                                            struct error *err);
/* A wheel's script, with the interpreter in place of a first line of "#!python". */
struct span launcher_from_script(struct span script, const char *interpreter, struct arena *arena);
