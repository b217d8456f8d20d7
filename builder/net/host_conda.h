#pragma once

#include "base/list.h"

/* Where the host's conda or mamba gets a channel: from their variables, their condarc files, or
 * else by asking the installed program. Empty when the host has none. */
struct strings host_conda_mirrors(const char *channel, struct arena *arena);
