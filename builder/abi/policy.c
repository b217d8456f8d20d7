/* The figures are those of manylinux-policy.json in the Python Packaging Authority's auditwheel. */
#include "abi/policy.h"

#include <string.h>

#include "abi/glibc.h"
#include "abi/version.h"
#include "base/text.h"
#include "fs/path.h"

/* The newest version of each family. A policy takes the last row that its glibc reaches. */
struct policy_limits {
    const char *glibc, *glibcxx, *cxxabi, *gcc, *atomic, *zlib;
};

static const struct policy_limits x86_64_limits[] = {
    { "2.5", "3.4.8", "1.3.1", "4.2.0", "0", "0" },
    { "2.12", "3.4.13", "1.3.3", "4.3.0", "0", "1.2.2.4" },
    { "2.17", "3.4.19", "1.3.7", "4.8.0", "0", "1.2.5.2" },
    { "2.24", "3.4.22", "1.3.10", "4.8.0", "1.2", "1.2.5.2" },
    { "2.27", "3.4.24", "1.3.11", "7.0.0", "1.2", "1.2.9" },
    { "2.28", "3.4.24", "1.3.11", "7.0.0", "1.2", "1.2.9" },
    { "2.31", "3.4.28", "1.3.12", "7.0.0", "1.2", "1.2.9" },
    { "2.34", "3.4.29", "1.3.13", "7.0.0", "1.2", "1.2.9" },
    { "2.35", "3.4.30", "1.3.13", "12.0.0", "1.2", "1.2.9" },
    { "2.36", "3.4.30", "1.3.13", "12.0.0", "1.2", "1.2.9" },
    { "2.37", "3.4.30", "1.3.13", "12.0.0", "1.2", "1.2.12" },
    { "2.39", "3.4.33", "1.3.15", "14.0.0", "1.2", "1.2.12" },
    { "2.41", "3.4.33", "1.3.15", "14.0.0", "1.2", "1.2.12" },
    { 0 },
};

static const struct policy_limits aarch64_limits[] = {
    { "2.17", "3.4.19", "1.3.7", "4.7.0", "1.0", "1.2.5.2" },
    { "2.24", "3.4.22", "1.3.10", "4.7.0", "1.2", "1.2.5.2" },
    { "2.26", "3.4.24", "1.3.11", "7.0.0", "1.2", "1.2.5.2" },
    { "2.27", "3.4.24", "1.3.11", "7.0.0", "1.2", "1.2.9" },
    { "2.28", "3.4.24", "1.3.11", "7.0.0", "1.2", "1.2.9" },
    { "2.31", "3.4.28", "1.3.12", "7.0.0", "1.2", "1.2.9" },
    { "2.34", "3.4.29", "1.3.13", "11.0", "1.2", "1.2.9" },
    { "2.35", "3.4.30", "1.3.13", "11.0", "1.2", "1.2.9" },
    { "2.36", "3.4.30", "1.3.13", "11.0", "1.2", "1.2.9" },
    { "2.37", "3.4.30", "1.3.13", "11.0", "1.2", "1.2.12" },
    { "2.39", "3.4.33", "1.3.15", "14.0.0", "1.2", "1.2.12" },
    { "2.41", "3.4.33", "1.3.15", "14.0.0", "1.2", "1.2.12" },
    { 0 },
};

static const struct policy_limits *limits_of(const struct arch *arch)
{
    return arch == &arch_aarch64 ? aarch64_limits : x86_64_limits;
}

bool policy_find(const char *name, const struct arch *arch, struct arena *arena, struct policy *out)
{
    const char *bare = text_replace(arena, name, arena_printf(arena, "_%s", arch->name), "");
    const char *numbers = text_after(bare, "manylinux_");
    struct policy policy = { .name = bare, .arch = arch };

    policy.glibc = text_equal(bare, "manylinux1")      ? "2.5"
                   : text_equal(bare, "manylinux2010") ? "2.12"
                   : text_equal(bare, "manylinux2014") ? "2.17"
                   : numbers                           ? text_replace(arena, numbers, "_", ".")
                                                       : "";
    if (!strchr(policy.glibc, '.') || !text_equal(version_at(arena, policy.glibc), policy.glibc))
        return false;
    for (const struct policy_limits *row = limits_of(arch); row->glibc; row++)
        if (version_compare(row->glibc, policy.glibc) <= 0)
            policy.limits = row;
    if (policy.limits)
        *out = policy;
    return policy.limits != NULL;
}

bool policy_at(size_t index, const struct arch *arch, struct arena *arena, struct policy *out)
{
    const struct policy_limits *row = limits_of(arch);

    for (; row->glibc && index; index--)
        row++;
    return row->glibc && policy_find(arena_printf(arena, "manylinux_%s",
                                                  text_replace(arena, row->glibc, ".", "_")),
                                     arch, arena, out);
}

static bool is_from(const struct policy *policy, const char *glibc)
{
    return version_compare(policy->glibc, glibc) >= 0;
}

bool policy_allows_library(const struct policy *policy, const char *soname)
{
    if (text_equal(soname, "libexpat.so.1"))
        return is_from(policy, "2.12");
    if (text_equal(soname, "libmvec.so.1"))
        return is_from(policy, "2.24");
    return text_equal(soname, path_leaf(glibc_loader_path(policy->arch))) ||
           strings_contain(STRINGS("libc.so.6", "libm.so.6", "libdl.so.2", "librt.so.1",
                                   "libpthread.so.0", "libutil.so.1", "libanl.so.1", "libnsl.so.1",
                                   "libresolv.so.2", "libgcc_s.so.1", "libstdc++.so.6",
                                   "libatomic.so.1", "libz.so.1", "libGL.so.1", "libX11.so.6",
                                   "libXext.so.6", "libXrender.so.1", "libICE.so.6", "libSM.so.6",
                                   "libglib-2.0.so.0", "libgobject-2.0.so.0",
                                   "libgthread-2.0.so.0"),
                           soname);
}

bool policy_allows_version(const struct policy *policy, const char *version)
{
    const struct policy_limits *limits = policy->limits;
    /* CentOS 7 for aarch64 has one symbol of glibc 2.18. */
    bool has_2_18 = policy->arch == &arch_aarch64 && !is_from(policy, "2.18");
    const struct pair families[] = {
        { "GLIBC_", has_2_18 ? "2.18" : policy->glibc },
        { "GLIBCXX_", limits->glibcxx },
        { "CXXABI_", limits->cxxabi },
        { "GCC_", limits->gcc },
        { "LIBATOMIC_", limits->atomic },
        { "ZLIB_", limits->zlib },
    };

    if (text_equal(version, "CXXABI_TM_1"))
        return is_from(policy, "2.17");
    if (text_equal(version, "CXXABI_FLOAT128"))
        return policy->arch == &arch_x86_64 && is_from(policy, "2.24");
    if (text_equal(version, "GLIBC_ABI_DT_RELR"))
        return is_from(policy, "2.36");
    for (size_t i = 0; i < COUNT_OF(families); i++) {
        const char *number = version_in_family(version, families[i].key);

        if (text_starts(version, families[i].key))
            return number && version_compare(number, families[i].value) <= 0;
    }
    return true;
}
