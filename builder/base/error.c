#include "base/error.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "base/interrupt.h"

void error_format(struct error *err, enum error_kind kind, const char *fmt, ...)
{
    /* Formatted apart, because an argument may be err->text itself. */
    char text[sizeof err->text];
    va_list args;

    va_start(args, fmt);
    vsnprintf(text, sizeof text, fmt, args);
    va_end(args);
    err->kind = kind;
    err->errnum = 0;
    memcpy(err->text, text, strlen(text) + 1);
}

void error_format_errno(struct error *err, const char *fmt, ...)
{
    int errnum = errno;
    char operation[sizeof err->text - 256];
    char description[128];
    va_list args;

    va_start(args, fmt);
    vsnprintf(operation, sizeof operation, fmt, args);
    va_end(args);
    error_format(err, ERR_SYSTEM, "%s: %s", operation,
                 strerror_r(errnum, description, sizeof description));
    err->errnum = errnum;
    if (errnum == ENOSPC || errnum == EDQUOT)
        error_append(err, "Free some space (`cloche gc` empties the store), then run it again.");
}

void error_prepend(struct error *err, const char *fmt, ...)
{
    char context[sizeof err->text];
    va_list args;

    va_start(args, fmt);
    vsnprintf(context, sizeof context, fmt, args);
    va_end(args);

    size_t added = strlen(context);
    size_t kept = strlen(err->text) + 1;
    if (added + 2 + kept > sizeof err->text)
        return;
    memmove(err->text + added + 2, err->text, kept);
    memcpy(err->text, context, added);
    err->text[added] = ':';
    err->text[added + 1] = ' ';
}

void error_append(struct error *err, const char *fmt, ...)
{
    size_t used = strlen(err->text);
    va_list args;

    if (used + 2 >= sizeof err->text)
        return;
    err->text[used++] = '\n';
    va_start(args, fmt);
    vsnprintf(err->text + used, sizeof err->text - used, fmt, args);
    va_end(args);
}

int error_exit_status(const struct error *err)
{
    switch (err->kind) {
    case ERR_FAILED:
        return 1;
    case ERR_USAGE:
    case ERR_RECIPE:
        return 2;
    case ERR_RESOLVE:
        return 3;
    case ERR_NETWORK:
        return 4;
    case ERR_INTEGRITY:
        return 5;
    case ERR_SANDBOX:
        return 6;
    case ERR_INTERRUPTED:
        return 128 + interrupt_signal();
    case ERR_SYSTEM:
        break;
    }
    return 7;
}
