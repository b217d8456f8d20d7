#pragma once

#include "base/error.h"

/* Turns SIGINT, SIGTERM and SIGHUP into a flag that long loops poll, and ignores SIGPIPE.
 * Blocking calls fail with EINTR. A third signal ends the process at once. */
void interrupt_install(void);

/* The signal that arrived, or 0. */
int interrupt_signal(void);

/* Fails with ERR_INTERRUPTED once a signal has arrived. */
MUST_CHECK bool interrupt_check(struct error *err);
