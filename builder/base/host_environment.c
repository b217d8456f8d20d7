#include "base/host_environment.h"

#include <unistd.h>

struct strings host_environment(struct arena *arena)
{
    struct strings variables = { 0 };

    for (char **variable = environ; *variable; variable++)
        strings_add(arena, &variables, *variable);
    return variables;
}
