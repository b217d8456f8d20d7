#pragma once

/* Shared by the two halves of the ELF reader. */
#include <gelf.h>

#include "format/elf.h"

struct elf_tables {
    Elf *handle;
    struct arena *arena;
    struct elf_file *file;
    struct span strings;
    const Elf64_Dyn *dynamic;
    size_t dynamic_count;
};

/* The value of a dynamic tag, or 0. */
uint64_t elf_tables_tag(const struct elf_tables *tables, int64_t tag);
/* How many bytes of the file are mapped from this address on. */
uint64_t elf_tables_room(const struct elf_tables *tables, uint64_t address);
/* The bytes at an address, aligned for `type`. They last until the file is closed. */
MUST_CHECK bool elf_tables_read(const struct elf_tables *tables, uint64_t address, uint64_t size,
                                Elf_Type type, const char *what, const void **out,
                                struct error *err);
/* A name of at most ELF_LONGEST_PATH bytes. */
MUST_CHECK bool elf_tables_string(const struct elf_tables *tables, uint64_t offset,
                                  const char **out, struct error *err);

MUST_CHECK bool elf_read_versions(const struct elf_tables *tables, struct error *err);
MUST_CHECK bool elf_read_symbols(const struct elf_tables *tables, struct error *err);
