#include "base/embedded.h"

#include "base/text.h"

const struct embedded *embedded_find(const char *name)
{
    for (const struct embedded *file = embedded_files; file->name; file++)
        if (text_equal(file->name, name))
            return file;
    return NULL;
}
