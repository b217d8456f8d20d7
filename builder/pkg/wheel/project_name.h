#pragma once

#include "base/arena.h"

/* How many bytes at the start of the text form a project's or an extra's name. */
size_t project_name_length(const char *text);
bool project_name_is_valid(const char *text);
/* The form in which names are compared: "Foo.Bar_baz" gives "foo-bar-baz". */
const char *project_name_normalize(struct arena *arena, const char *name);
