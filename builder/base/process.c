#include "base/process.h"

#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <spawn.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/wait.h>

#include "base/interrupt.h"
#include "base/log.h"

enum { KEPT_ERRORS = 8192, POLL_MS = 200 };

static char *const *terminated(struct arena *arena, struct strings list)
{
    char **copy = arena_array(arena, list.count + 1, sizeof *copy);

    for (size_t i = 0; i < list.count; i++)
        copy[i] = (char *)list.items[i];
    return copy;
}

static bool spawn(const struct process_spec *spec, const int stdio[3], struct arena *arena,
                  pid_t *out_pid, struct error *err)
{
    posix_spawn_file_actions_t actions;
    posix_spawnattr_t attributes;
    sigset_t all;

    posix_spawn_file_actions_init(&actions);
    for (int fd = 0; fd < 3; fd++)
        posix_spawn_file_actions_adddup2(&actions, stdio[fd], fd);
    posix_spawn_file_actions_addclosefrom_np(&actions, 3);
    if (spec->directory)
        posix_spawn_file_actions_addchdir_np(&actions, spec->directory);
    sigfillset(&all);
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setsigdefault(&attributes, &all);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSID | POSIX_SPAWN_SETSIGDEF);

    int failure = posix_spawn(out_pid, spec->argv.items[0], &actions, &attributes,
                              terminated(arena, spec->argv), terminated(arena, spec->env));
    posix_spawnattr_destroy(&attributes);
    posix_spawn_file_actions_destroy(&actions);
    errno = failure;
    return failure == 0 || error_errno(err, "start '%s'", spec->argv.items[0]);
}

/* Reads the two pipes until both are closed. */
static bool collect(const struct process_spec *spec, struct pollfd pipes[2], struct sink output,
                    struct buffer *errors, struct error *err)
{
    double deadline = clock_seconds() + spec->timeout_s;

    while (pipes[0].fd >= 0 || pipes[1].fd >= 0) {
        if (!interrupt_check(err))
            return false;
        if (spec->timeout_s && clock_seconds() > deadline)
            return error_set(err, ERR_SYSTEM, "'%s' did not finish in %u s", spec->argv.items[0],
                             spec->timeout_s);
        if (poll(pipes, 2, POLL_MS) <= 0)
            continue;
        for (int i = 0; i < 2; i++) {
            char chunk[65536];

            if (!pipes[i].revents)
                continue;
            ssize_t got = read(pipes[i].fd, chunk, sizeof chunk);
            if (got <= 0)
                pipes[i].fd = -1;
            else if (i == 1)
                buffer_add_tail(errors, chunk, (size_t)got, KEPT_ERRORS);
            else if (!sink_write(output, chunk, (size_t)got, err))
                return false;
        }
    }
    return true;
}

static bool open_pipe(int *out_read, int *out_write, struct error *err)
{
    int ends[2];

    if (pipe2(ends, O_CLOEXEC) < 0)
        return error_errno(err, "create a pipe");
    *out_read = ends[0];
    *out_write = ends[1];
    return true;
}

bool process_run(const struct process_spec *spec, struct arena *arena, struct process_result *out,
                 struct error *err)
{
    AUTO_FD int input = memfd_create("input", MFD_CLOEXEC);
    AUTO_FD int out_read = -1, out_write = -1, err_read = -1, err_write = -1;
    AUTO_BUFFER struct buffer output = { 0 }, errors = { 0 };
    pid_t pid;
    int status = 0;

    if (input < 0)
        return error_errno(err, "create a memory file");
    if (!io_write(input, spec->input.data, spec->input.size, err) ||
        !open_pipe(&out_read, &out_write, err) || !open_pipe(&err_read, &err_write, err))
        return false;
    lseek(input, 0, SEEK_SET);
    if (!spawn(spec, (int[]){ input, out_write, err_write }, arena, &pid, err))
        return false;
    fd_release(&out_write);
    fd_release(&err_write);

    struct pollfd pipes[] = { { out_read, POLLIN, 0 }, { err_read, POLLIN, 0 } };
    struct sink sink = spec->output.write ? spec->output : sink_to_buffer(&output);
    bool finished = collect(spec, pipes, sink, &errors, err);
    if (!finished)
        kill(-pid, SIGKILL);
    while (waitpid(pid, &status, 0) < 0 && errno == EINTR)
        continue;
    if (!finished)
        return false;
    *out = (struct process_result){
        .status = WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status),
        .output = { buffer_copy(&output, arena), output.size },
        .errors = buffer_copy(&errors, arena),
    };
    return true;
}

const char *process_find(struct arena *arena, const char *name)
{
    const char *path = getenv("PATH");
    struct strings folders = strings_split(arena, path ? path : "/usr/bin:/bin", ":");

    VEC_EACH (folder, folders) {
        const char *candidate = arena_printf(arena, "%s/%s", *folder, name);

        if (**folder == '/' && access(candidate, X_OK) == 0)
            return candidate;
    }
    return NULL;
}
