#pragma once

#include "pkg/assembly.h"

/* struct ecosystem's `install`. */
MUST_CHECK bool deb_install(struct assembly *assembly, struct lock_entries entries,
                            struct error *err);
