#pragma once

#include "base/macros.h"

enum error_kind {
    ERR_SYSTEM = 1,  /* exit 7: disk full, a failed install script */
    ERR_USAGE,       /* exit 2 */
    ERR_RECIPE,      /* exit 2: a bad recipe or lock */
    ERR_RESOLVE,     /* exit 3 */
    ERR_NETWORK,     /* exit 4 */
    ERR_INTEGRITY,   /* exit 5: a wrong hash or signature, a malformed archive */
    ERR_SANDBOX,     /* exit 6: this host cannot run the sandbox */
    ERR_FAILED,      /* exit 1: a step, an audit or a comparison said no */
    ERR_INTERRUPTED, /* exit 128 plus the signal */
};

/* Owned by the caller and free of pointers, so it cannot leak and fits through a pipe in one
 * write. The text may have several lines: the cause first, then the cure. */
struct error {
    enum error_kind kind;
    int errnum;
    char text[4088];
};

/* The functions behind the macros below. */
PRINTF(3) void error_format(struct error *err, enum error_kind kind, const char *fmt, ...);
PRINTF(2) void error_format_errno(struct error *err, const char *fmt, ...);
PRINTF(2) void error_prepend(struct error *err, const char *fmt, ...);
PRINTF(2) void error_append(struct error *err, const char *fmt, ...);

static inline bool error_result(void)
{
    return false;
}

/* Each is false, so reporting and returning are one statement. They are macros so that the
 * compiler and the analyzers see that value. */
#define error_set(...) (error_format(__VA_ARGS__), error_result())
/* ERR_SYSTEM, with ": " and errno's description added. */
#define error_errno(...) (error_format_errno(__VA_ARGS__), error_result())
/* Puts "context: " in front. Context that does not fit is dropped, never the cause. */
#define error_wrap(...) (error_prepend(__VA_ARGS__), error_result())
/* Adds a line, usually the cure. */
#define error_hint(...) (error_append(__VA_ARGS__), error_result())

int error_exit_status(const struct error *err);
