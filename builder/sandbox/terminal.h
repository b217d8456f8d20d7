#pragma once

#include <poll.h>
#include <sys/ioctl.h>
#include <termios.h>

#include "base/io.h"

/* Carries bytes between the caller's terminal and the sandbox's, so that the sandbox never holds
 * the caller's and cannot type into it. */
struct terminal {
    int master; /* -1: there is none */
    int outer;  /* the caller's stream that shows the output */
    bool reads_input, raw, closed;
    struct termios saved;
    struct winsize size;
    char typed[4096];
    size_t typed_size;
};

/* Restores the caller's settings. */
void terminal_release(struct terminal *terminal);
#define AUTO_TERMINAL CLEANUP(terminal_release)
#define TERMINAL_NONE ((struct terminal){ .master = -1 })

/* Takes ownership of `master`. */
void terminal_attach(struct terminal *terminal, int master);
/* Fills in two descriptors for poll(), whose answer terminal_relay() takes. Call that several times
 * a second in any case: it also passes on the window's size. */
void terminal_watch(const struct terminal *terminal, struct pollfd out[2]);
void terminal_relay(struct terminal *terminal, const struct pollfd ready[2]);
/* Shows what is left once the sandbox has ended. */
void terminal_drain(struct terminal *terminal);
