#pragma once

#include "base/macros.h"

struct arch {
    const char *name;    /* aarch64 */
    const char *debian;  /* arm64, which OCI uses too */
    const char *triplet; /* aarch64-linux-gnu */
    uint16_t elf_machine;
};

/* These are the only instances, so pointers to them can be compared. */
extern const struct arch arch_aarch64, arch_x86_64;

/* Takes either spelling, in any case. NULL for any other architecture. */
const struct arch *arch_find(const char *name);
const struct arch *arch_host(void);
