#pragma once

#include "pkg/assembly.h"

/* Install scripts spend their time starting shells, small tools, Perl and Python. Under emulation,
 * a stub is mounted over each of those that has a twin, and starts the twin where the result cannot
 * depend on the architecture. */

/* Inside the sandbox: the twins' folder, and the image without the stubs. */
#define SCRIPT_TWINS_ROOT SANDBOX_PRIVATE "/script-twins"
#define SCRIPT_TWINS_IMAGE SANDBOX_PRIVATE "/image"

/* The programs of a package that twins stand in for, as paths under /usr. Empty for most. */
struct strings script_twins_programs(const char *package, struct arena *arena);

/* Adds the mounts, for those of assembly->twin_programs that the image has by now. */
MUST_CHECK bool script_twins_mount(const struct assembly *assembly, struct sandbox_spec *spec,
                                   struct arena *arena, struct error *err);
