#pragma once

#include "cli/command.h"

/* The command table, on stdout, for other readers than --help. */

void reference_print_manual(struct arena *arena);
void reference_print_markdown(struct arena *arena);
void reference_print_completion(struct arena *arena);
