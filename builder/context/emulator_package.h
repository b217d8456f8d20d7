#pragma once

#include "context/context.h"
#include "lock/lock.h"

/* Debian 13's qemu-user, whose programs are static: finding it, and unpacking it into the store. */

#define EMULATOR_PACKAGE "qemu-user"
#define EMULATOR_PRESET "debian:13"

/* The package for x86_64 hosts as a section of a lock, from Debian's signed index. */
MUST_CHECK bool emulator_package_resolve(struct context *context, struct map *shared,
                                         struct lock_section *out, struct error *err);
/* The same with no network: the version that this cloche was released with. */
MUST_CHECK bool emulator_package_built_in(struct arena *arena, struct lock_section *out,
                                          struct error *err);

/* In these two, `pinned` is a lock's section with its entry. With NULL, the package is the one that
 * the store has, or else Debian's newest. */
MUST_CHECK bool emulator_package_unpack(struct context *context, const struct lock_section *pinned,
                                        const struct arch *arch, const char **out_path,
                                        const char **out_version, struct error *err);
MUST_CHECK bool emulator_package_fetch(struct context *context, const struct lock_section *pinned,
                                       struct error *err);
