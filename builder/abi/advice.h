#pragma once

#include "abi/version.h"
#include "base/arch.h"

/* Cures in words, with the recipe line where there is one. Findings and the explanations of logs
 * share them. */

/* The presets whose glibc is in the range, oldest glibc first: "ubuntu:22.04 (2.35), ...". Empty
 * when there is none. */
const char *advice_presets_with_glibc(struct arena *arena, const struct arch *arch,
                                      struct version_range range);
/* For a missing symbol version, such as "GLIBCXX_3.4.20" or "GLIBC_2.34". */
const char *advice_for_version(struct arena *arena, const struct arch *arch, const char *version);

/* The package with a library that programs often lack, or NULL. `ecosystem` may be NULL. */
const char *advice_package_with(const char *library, const char *ecosystem);
/* Whether the library belongs to a device's driver, and so comes from the host. */
bool advice_is_driver(const char *library);
/* Whether wheels are known to link a module to it that they only try to import. */
bool advice_is_optional(const char *library);
const char *advice_for_missing(struct arena *arena, const char *library, const char *ecosystem);

/* Whether a mangled name has a type that differs between libstdc++'s two ABIs. */
bool advice_is_dual_abi(const char *symbol);
const char *advice_for_symbol(const char *symbol);

#define ADVICE_OTHER_PYTHON                                                                        \
    "Build the module again with the interpreter that imports it, after removing old build "       \
    "folders; or set `python: {version: X.Y}` to the version that it was built for."
#define ADVICE_NUMPY_2                                                                             \
    "Pin `python: {packages: [\"numpy<2\"]}`, or build the module again against numpy 2, which "   \
    "then runs on 1.x too."
#define ADVICE_PAGE_SIZE                                                                           \
    "Link it again with `env: {LDFLAGS: \"-Wl,-z,max-page-size=65536\"}`. If patchelf edited it, " \
    "give that --page-size 65536."
#define ADVICE_EXECUTABLE_STACK                                                                    \
    "Link it with -Wl,-z,noexecstack, or set "                                                     \
    "`env: {GLIBC_TUNABLES: glibc.rtld.execstack=2}`."

const char *advice_for_numpy_api(struct arena *arena, unsigned api);
