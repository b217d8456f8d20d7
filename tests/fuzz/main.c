/* libFuzzer's way in. scripts/fuzz names the target and an empty folder in the environment. */
#include <stdlib.h>

#include "base/text.h"
#include "fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static const struct fuzz_target *choose_target(void)
{
    const struct fuzz_target *target = fuzz_targets;
    const char *folder = getenv("CLOCHE_FUZZ_FOLDER");

    while (target->name && !text_equal(target->name, getenv("CLOCHE_FUZZ_TARGET")))
        target++;
    PROMISE(target->name && folder);
    fuzz_begin(folder);
    return target;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static const struct fuzz_target *target;
    struct error err;

    if (!target)
        target = choose_target();
    fuzz_run(target, (struct span){ (const char *)data, size }, &err);
    return 0;
}
