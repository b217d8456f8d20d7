#include "pkg/wheel/project_name.h"

#include <ctype.h>
#include <string.h>

#include "base/text.h"

size_t project_name_length(const char *text)
{
    size_t length = 0;

    for (size_t i = 0; isalnum((unsigned char)text[i]) || (i && text[i] && strchr("-_.", text[i]));
         i++)
        if (isalnum((unsigned char)text[i]))
            length = i + 1;
    return length;
}

bool project_name_is_valid(const char *text)
{
    return *text && !text[project_name_length(text)];
}

const char *project_name_normalize(struct arena *arena, const char *name)
{
    char *normal = text_lower(arena, name);
    size_t size = 0;

    for (const char *at = normal; *at; at++) {
        if (!strchr("-_.", *at))
            normal[size++] = *at;
        else if (!size || normal[size - 1] != '-')
            normal[size++] = '-';
    }
    normal[size] = '\0';
    return normal;
}
