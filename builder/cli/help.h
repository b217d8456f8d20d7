#pragma once

#include "cli/command.h"

/* Prints the help for one command, or with NULL the overview. */
void help_print(const struct command *command, struct arena *arena);

/* "-f, --file FILE" */
const char *help_option_label(const struct option_spec *spec, struct arena *arena);
/* "cloche why [OPTIONS] NAME" */
const char *help_usage(const struct command *command, struct arena *arena);
/* Those of a command's details. An indented one is an example, whose lines matter. */
struct strings help_paragraphs(const char *text, struct arena *arena);
