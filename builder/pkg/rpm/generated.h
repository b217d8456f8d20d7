#pragma once

#include "fs/tree.h"

/* Puts the epoch in place of the clock's time in files that scriptlets write with tools too old to
 * know SOURCE_DATE_EPOCH: /etc/shadow and the Java trust store. */
MUST_CHECK bool rpm_generated_clamp(struct tree root, int64_t epoch, struct error *err);
