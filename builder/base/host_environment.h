#pragma once

#include "base/list.h"

/* cloche's own variables as NAME=VALUE, for a program that acts for the user, such as gpg. */
struct strings host_environment(struct arena *arena);
