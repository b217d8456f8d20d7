#pragma once

#include "pkg/ecosystem.h"

/* Takes out of the image whatever its scripts or setup lines wrote that would differ another time:
 * by the rules in rootfs/cleanup/, and by making caches again, apart from Python's bytecode.
 * `ecosystem` may be NULL. */
MUST_CHECK bool normalize_image(struct assembly *assembly, const struct ecosystem *ecosystem,
                                struct error *err);
/* The same after install scripts alone, where it also leaves out their databases and keys, and
 * compiles bytecode. */
MUST_CHECK bool normalize_system(struct assembly *assembly, const struct ecosystem *ecosystem,
                                 struct error *err);
