#include "sandbox/cgroup.h"

#include <fcntl.h>
#include <inttypes.h>
#include <string.h>

#include "base/text.h"
#include "fs/path.h"
#include "sandbox/host.h"

static const char *setting(struct arena *arena, const char *group, const char *name)
{
    return host_read(AT_FDCWD, path_join(arena, group, name), arena);
}

static bool can_host_groups(struct arena *arena, const char *group)
{
    return strstr(setting(arena, group, "cgroup.subtree_control"), "memory") &&
           access(group, W_OK) == 0 && access(path_join(arena, group, "cgroup.procs"), W_OK) == 0;
}

const char *cgroup_find_delegated(struct arena *arena)
{
    const char *line = text_trim(arena, host_read(AT_FDCWD, "/proc/self/cgroup", arena));
    const char *name = text_after(line, "0::");

    if (!name)
        return NULL;
    const char *own = arena_printf(arena, "/sys/fs/cgroup%s", name);
    if (can_host_groups(arena, own))
        return own;

    /* Only the root group can have both processes and limited children, so the usual place is
     * beside our own. That must not free the command from a limit that cloche is under. */
    static const char *const limits[] = { "memory.max", "memory.high", "cpu.max" };
    for (size_t i = 0; i < COUNT_OF(limits); i++) {
        const char *limit = setting(arena, own, limits[i]);

        if (*limit && !text_starts(limit, "max"))
            return NULL;
    }
    const char *parent = path_dir(arena, own);
    return can_host_groups(arena, parent) ? parent : NULL;
}

struct cgroup cgroup_create(uint64_t memory_bytes, struct arena *arena)
{
    const char *parent = cgroup_find_delegated(arena);

    if (!parent)
        return CGROUP_NONE;
    struct cgroup group = { arena_printf(arena, "%s/cloche-%d", parent, gettid()), -1 };

    /* A killed cloche may have left an empty group with this name. */
    rmdir(group.path);
    if (mkdir(group.path, 0755) < 0)
        return CGROUP_NONE;

    AUTO_FD int dir = open(group.path, O_PATH | O_CLOEXEC);
    if (host_write(dir, "memory.max", arena_printf(arena, "%" PRIu64, memory_bytes)) &&
        host_write(dir, "memory.oom.group", "1"))
        group.procs_fd = openat(dir, "cgroup.procs", O_WRONLY | O_CLOEXEC);
    host_write(dir, "memory.swap.max", "0"); /* absent on a host without swap */
    if (group.procs_fd < 0)
        cgroup_release(&group);
    return group;
}

void cgroup_judge(const struct cgroup *group, struct sandbox_result *result)
{
    if (!group->path)
        return;
    AUTO_ARENA struct arena *arena = arena_new();
    uint64_t peak = host_field(setting(arena, group->path, "memory.peak"), "", 10);

    if (peak)
        result->peak_memory_bytes = peak;
    if (result->outcome == SANDBOX_EXITED &&
        host_field(setting(arena, group->path, "memory.events"), "oom_kill ", 10) > 0)
        result->outcome = SANDBOX_OUT_OF_MEMORY;
}

void cgroup_release(struct cgroup *group)
{
    fd_release(&group->procs_fd);
    if (group->path)
        rmdir(group->path);
    group->path = NULL;
}
