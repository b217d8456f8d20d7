#include "base/arch.h"

#include <elf.h>
#include <strings.h>

const struct arch arch_aarch64 = { "aarch64", "arm64", "aarch64-linux-gnu", EM_AARCH64 };
const struct arch arch_x86_64 = { "x86_64", "amd64", "x86_64-linux-gnu", EM_X86_64 };

const struct arch *arch_find(const char *name)
{
    static const struct arch *const all[] = { &arch_aarch64, &arch_x86_64 };

    for (size_t i = 0; i < COUNT_OF(all); i++)
        if (strcasecmp(name, all[i]->name) == 0 || strcasecmp(name, all[i]->debian) == 0)
            return all[i];
    return NULL;
}

const struct arch *arch_host(void)
{
#if defined(__aarch64__)
    return &arch_aarch64;
#else
    return &arch_x86_64;
#endif
}
