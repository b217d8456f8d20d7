#include "sandbox/terminal.h"

#include <fcntl.h>
#include <string.h>

/* A background job that read its terminal or changed its settings would be stopped. */
static bool in_foreground(void)
{
    pid_t group = tcgetpgrp(STDIN_FILENO);

    return group < 0 || group == getpgrp();
}

static void copy_size(struct terminal *terminal)
{
    struct winsize size;

    if (ioctl(terminal->outer, TIOCGWINSZ, &size) == 0 &&
        memcmp(&size, &terminal->size, sizeof size) != 0) {
        terminal->size = size;
        ioctl(terminal->master, TIOCSWINSZ, &size);
    }
}

void terminal_attach(struct terminal *terminal, int master)
{
    terminal->master = master;
    terminal->outer = isatty(STDOUT_FILENO)   ? STDOUT_FILENO
                      : isatty(STDERR_FILENO) ? STDERR_FILENO
                                              : STDIN_FILENO;
    terminal->reads_input = isatty(STDIN_FILENO);
    fcntl(master, F_SETFL, O_NONBLOCK);
    copy_size(terminal);
    if (tcgetattr(terminal->outer, &terminal->saved) < 0)
        return;

    /* In a pipeline other programs share the terminal, so it keeps its settings. It then echoes
     * and translates line ends itself, and the inner one must not do so again. */
    struct termios inner = terminal->saved, outer = terminal->saved;
    if (terminal->reads_input && terminal->outer == STDOUT_FILENO && in_foreground()) {
        cfmakeraw(&outer);
        terminal->raw = tcsetattr(terminal->outer, TCSADRAIN, &outer) == 0;
    }
    if (!terminal->raw) {
        inner.c_lflag &= ~(tcflag_t)ECHO;
        inner.c_oflag &= ~(tcflag_t)OPOST;
    }
    tcsetattr(master, TCSANOW, &inner);
}

void terminal_watch(const struct terminal *terminal, struct pollfd out[2])
{
    bool open = terminal->master >= 0 && !terminal->closed;
    bool wants_input = open && terminal->reads_input && !terminal->typed_size && in_foreground();

    out[0] = (struct pollfd){ .fd = open ? terminal->master : -1,
                              .events = terminal->typed_size ? POLLIN | POLLOUT : POLLIN };
    out[1] = (struct pollfd){ .fd = wants_input ? STDIN_FILENO : -1, .events = POLLIN };
}

/* True when there may be more. */
static bool show_output(struct terminal *terminal)
{
    char chunk[16384];
    ssize_t got = read(terminal->master, chunk, sizeof chunk);
    struct error ignored;

    if (got <= 0) {
        terminal->closed = got == 0 || (errno != EAGAIN && errno != EINTR);
        return false;
    }
    /* A terminal that has hung up takes nothing more, and SIGHUP ends the run. */
    return io_write(terminal->outer, chunk, (size_t)got, &ignored);
}

static void read_input(struct terminal *terminal, bool hung_up)
{
    ssize_t got = read(STDIN_FILENO, terminal->typed, sizeof terminal->typed);

    if (got > 0) {
        terminal->typed_size = (size_t)got;
    } else if (got == 0 || (errno != EAGAIN && errno != EINTR)) {
        terminal->typed[0] = (char)terminal->saved.c_cc[VEOF];
        terminal->typed_size = 1;
        terminal->reads_input = got == 0 && !hung_up;
    }
}

void terminal_relay(struct terminal *terminal, const struct pollfd ready[2])
{
    if (terminal->master < 0)
        return;
    copy_size(terminal);
    if (ready[0].revents & ~POLLOUT)
        show_output(terminal);
    if (ready[1].revents)
        read_input(terminal, ready[1].revents & POLLHUP);
    if (terminal->typed_size) {
        ssize_t sent = write(terminal->master, terminal->typed, terminal->typed_size);

        if (sent > 0) {
            terminal->typed_size -= (size_t)sent;
            memmove(terminal->typed, terminal->typed + sent, terminal->typed_size);
        }
    }
}

void terminal_drain(struct terminal *terminal)
{
    while (terminal->master >= 0 && show_output(terminal))
        continue;
}

void terminal_release(struct terminal *terminal)
{
    if (terminal->raw)
        tcsetattr(terminal->outer, TCSADRAIN, &terminal->saved);
    terminal->raw = false;
    fd_release(&terminal->master);
}
