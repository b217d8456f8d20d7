#pragma once

#include "base/list.h"

/* A start tag. Names are in lower case, and an attribute with no value has "". */
struct html_tag {
    const char *name;
    struct pairs attributes;
};

/* Finds the next start tag and moves *at past it. False at the end. Like a browser, it takes any
 * text; it decodes only the character references that can matter in a link. */
bool html_next_tag(struct arena *arena, const char **at, struct html_tag *out);
