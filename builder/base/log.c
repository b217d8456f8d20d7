#include "base/log.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

#include "base/text.h"

enum { BAR_WIDTH = 24 };

static const char clear_line[] = "\r\033[K";
static enum log_level current_level = LOG_NORMAL;

void log_set_level(enum log_level level)
{
    current_level = level;
}

enum log_level log_get_level(void)
{
    return current_level;
}

double clock_seconds(void)
{
    struct timespec now;

    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

static bool draws_bars(void)
{
    return isatty(STDERR_FILENO) && !text_equal(getenv("TERM"), "dumb");
}

static void print_line(const char *prefix, const char *text)
{
    AUTO_BUFFER struct buffer line = { 0 };

    buffer_printf(&line, "%s%s", draws_bars() ? clear_line : "", prefix);
    text_add_printable(&line, text);
    buffer_add_char(&line, '\n');
    fputs(line.data, stderr);
}

__attribute__((format(printf, 3, 0))) static void
print_formatted(enum log_level level, const char *prefix, const char *fmt, va_list args)
{
    char *text = NULL;

    if (level > current_level || vasprintf(&text, fmt, args) < 0)
        return;
    print_line(prefix, text);
    free(text);
}

void log_debug(const char *fmt, ...)
{
    va_list args;

    va_start(args, fmt);
    print_formatted(LOG_VERBOSE, "", fmt, args);
    va_end(args);
}

void log_info(const char *fmt, ...)
{
    va_list args;

    va_start(args, fmt);
    print_formatted(LOG_NORMAL, "", fmt, args);
    va_end(args);
}

void log_warn(const char *fmt, ...)
{
    va_list args;

    va_start(args, fmt);
    print_formatted(LOG_QUIET, "warning: ", fmt, args);
    va_end(args);
}

void log_error(const struct error *err)
{
    print_line("error: ", err->text);
}

static const char *amount(struct arena *arena, const struct progress *progress, uint64_t value)
{
    return progress->in_bytes ? text_size(arena, value)
                              : arena_printf(arena, "%llu", (unsigned long long)value);
}

void progress_show(struct progress *progress, uint64_t done)
{
    double now = clock_seconds();

    if (progress->shown_s == 0)
        progress->shown_s = now;
    if (current_level == LOG_QUIET || now - progress->shown_s < 0.1 ||
        (!draws_bars() && now - progress->shown_s < 5))
        return;
    progress->shown_s = now;

    AUTO_ARENA struct arena *arena = arena_new();
    uint64_t total = progress->total > done ? progress->total : done;
    const char *figures = arena_printf(arena, "%s of %s", amount(arena, progress, done),
                                       amount(arena, progress, total));
    if (!draws_bars()) {
        log_info("%s: %s", progress->label, figures);
        return;
    }

    char bar[BAR_WIDTH + 1] = { 0 };
    for (uint64_t i = 0; i < BAR_WIDTH; i++)
        bar[i] = i * total < done * BAR_WIDTH ? '#' : '.';
    fprintf(stderr, "%s%.30s [%s] %s", clear_line, progress->label, bar, figures);
}

void progress_end(struct progress *progress)
{
    if (progress->shown_s != 0 && current_level != LOG_QUIET && draws_bars())
        fputs(clear_line, stderr);
    progress->shown_s = 0;
}
