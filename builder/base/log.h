#pragma once

#include "base/error.h"

/* Messages and progress on stderr, from any thread. Control characters are escaped. */
enum log_level { LOG_QUIET, LOG_NORMAL, LOG_VERBOSE };

void log_set_level(enum log_level level);
enum log_level log_get_level(void);

PRINTF(1) void log_debug(const char *fmt, ...);
PRINTF(1) void log_info(const char *fmt, ...);
/* Warnings and errors show under -q too. */
PRINTF(1) void log_warn(const char *fmt, ...);
void log_error(const struct error *err);

/* A bar on a terminal, and a plain line every few seconds elsewhere. */
struct progress {
    const char *label;
    uint64_t total;
    bool in_bytes;
    double shown_s;
};

void progress_show(struct progress *progress, uint64_t done);
void progress_end(struct progress *progress);

/* Seconds on the monotonic clock. */
double clock_seconds(void);
