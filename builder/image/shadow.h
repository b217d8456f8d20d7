#pragma once

#include "fs/tree.h"

/* Moves the password dates in /etc/shadow back to the epoch. The useradd of EL7 writes today's,
 * whatever SOURCE_DATE_EPOCH says. */
MUST_CHECK bool shadow_clamp(struct tree root, int64_t epoch, struct error *err);
