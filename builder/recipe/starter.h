#pragma once

#include "base/arch.h"
#include "base/error.h"

/* Writes a commented recipe that runs as it is. Without `replace`, an existing file is an error. */
MUST_CHECK bool starter_write(const char *path, const char *preset, const struct arch *arch,
                              bool replace, struct error *err);
