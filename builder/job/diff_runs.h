#pragma once

#include "job/diff.h"

/* Adds what differs between two reports: outcomes, images, steps, tests and hosts. Hosts and times
 * are shown, but do not make two runs differ. */
void diff_runs(json_t *before, json_t *after, struct arena *arena, struct difference *out);
