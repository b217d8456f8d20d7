#pragma once

#include "pkg/assembly.h"

/* Compiles Python 3 sources of the image into __pycache__, to bytes that depend on neither order,
 * job count nor host. Paths are absolute. A source with a syntax error gets no .pyc. */
MUST_CHECK bool bytecode_compile(struct assembly *assembly, const char *interpreter,
                                 struct strings sources, struct error *err);

/* Makes install scripts that run with this spec leave empty .pyc files in place of compiling, so
 * that bytecode_redo() is the only one to do the work. */
MUST_CHECK bool bytecode_defer(struct assembly *assembly, struct sandbox_spec *spec,
                               struct arena *arena, struct error *err);
/* Compiles again each .pyc file that commands in the image have written. */
MUST_CHECK bool bytecode_redo(struct assembly *assembly, struct error *err);
