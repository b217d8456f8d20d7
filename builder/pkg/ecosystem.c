#include "pkg/ecosystem.h"

#include "base/text.h"

static const struct ecosystem *const ecosystems[] = { &deb_ecosystem, &rpm_ecosystem };

const struct ecosystem *ecosystem_find(const char *name)
{
    for (size_t i = 0; i < COUNT_OF(ecosystems); i++)
        if (text_equal(ecosystems[i]->name, name))
            return ecosystems[i];
    return NULL;
}

const struct ecosystem *ecosystem_detect(struct tree root)
{
    for (size_t i = 0; i < COUNT_OF(ecosystems); i++)
        if (ecosystems[i]->detect(root))
            return ecosystems[i];
    return NULL;
}
