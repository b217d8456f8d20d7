#pragma once

#include "format/elf.h"

/* Dotted numbers, as glibc, GCC and symbol versions use them. */

/* Compares the leading numbers, and reads missing ones as 0: "2.9" < "2.17" = "2.17.0-3". */
int version_compare(const char *a, const char *b);
/* The dotted number that the text starts with, which may be empty. */
const char *version_at(struct arena *arena, const char *text);
/* "2.17" of "GLIBC_2.17" and the family "GLIBC_". NULL for another family or for no number. */
const char *version_in_family(const char *name, const char *family);
/* NULL when the file has none of the family. */
const char *version_highest_defined(const struct elf_file *file, const char *family);
const char *version_highest_needed(const struct elf_file *file, const char *family);

/* A condition such as ">= 2.17, < 2.35". A bare number takes `default_relation`. */
struct version_bound {
    const char *relation, *version;
};

struct version_range {
    VEC_OF(struct version_bound);
};

MUST_CHECK bool version_parse_range(const char *text, const char *default_relation,
                                    struct arena *arena, struct version_range *out);
bool version_in_range(const char *version, struct version_range range);

/* The GLIBCXX version that a release of GCC provides at least, such as "3.4.19" for "4.8.5". */
const char *version_glibcxx_of_gcc(const char *gcc);
/* The first release of GCC with this GLIBCXX version. NULL for one newer than any known. */
const char *version_gcc_for_glibcxx(const char *glibcxx);
/* The first GLIBCXX version whose library also has this CXXABI version, or NULL. */
const char *version_glibcxx_for_cxxabi(const char *cxxabi);
