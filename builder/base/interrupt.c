#include "base/interrupt.h"

#include <signal.h>
#include <stdatomic.h>
#include <unistd.h>

enum { SIGNALS_BEFORE_EXIT = 3 };

static atomic_int received;

static void note_signal(int number)
{
    static atomic_int count;

    received = number;
    if (++count >= SIGNALS_BEFORE_EXIT)
        _exit(128 + number);
}

void interrupt_install(void)
{
    static const int numbers[] = { SIGINT, SIGTERM, SIGHUP };
    struct sigaction action = { .sa_handler = note_signal };

    for (size_t i = 0; i < COUNT_OF(numbers); i++) {
        struct sigaction earlier;

        /* nohup asks for SIGHUP to stay ignored. */
        sigaction(numbers[i], NULL, &earlier);
        if (numbers[i] != SIGHUP || earlier.sa_handler != SIG_IGN)
            sigaction(numbers[i], &action, NULL);
    }
    signal(SIGPIPE, SIG_IGN);
}

int interrupt_signal(void)
{
    return received;
}

bool interrupt_check(struct error *err)
{
    return !received || error_set(err, ERR_INTERRUPTED, "interrupted");
}
