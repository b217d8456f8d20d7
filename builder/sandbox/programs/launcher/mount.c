#include <fcntl.h>
#include <linux/magic.h>
#include <linux/mount.h>
#include <linux/openat2.h>
#include <stdio.h>
#include <string.h>
#include <sys/statfs.h>
#include <sys/syscall.h>

#include "fs/path.h"
#include "sandbox/programs/launcher/launcher.h"

enum { RESOLVE_ATTEMPTS = 32 };

static bool set_option(int context, const char *option)
{
    const char *value = strchr(option, '=');
    char key[32];

    snprintf(key, sizeof key, "%.*s", (int)strcspn(option, "="), option);
    return syscall(SYS_fsconfig, context, value ? FSCONFIG_SET_STRING : FSCONFIG_SET_FLAG, key,
                   value ? value + 1 : NULL, 0) == 0;
}

int mount_new(const char *type, struct strings options, unsigned attributes)
{
    AUTO_FD int context = (int)syscall(SYS_fsopen, type, FSOPEN_CLOEXEC);

    if (context < 0 || syscall(SYS_fsconfig, context, FSCONFIG_SET_STRING, "source", type, 0) < 0)
        return -1;
    VEC_EACH (option, options)
        if (!set_option(context, *option))
            return -1;
    if (syscall(SYS_fsconfig, context, FSCONFIG_CMD_CREATE, NULL, NULL, 0) < 0)
        return -1;
    return (int)syscall(SYS_fsmount, context, FSMOUNT_CLOEXEC, attributes | MOUNT_ATTR_NOSUID);
}

bool mount_make_read_only(int mount_fd)
{
    struct mount_attr change = { .attr_set = MOUNT_ATTR_RDONLY };

    return syscall(SYS_mount_setattr, mount_fd, "", AT_EMPTY_PATH | AT_RECURSIVE, &change,
                   sizeof change) == 0;
}

int mount_clone(int dir_fd, const char *path, bool writable)
{
    AUTO_FD int fd = (int)syscall(SYS_open_tree, dir_fd, path,
                                  OPEN_TREE_CLONE | OPEN_TREE_CLOEXEC | AT_RECURSIVE |
                                      (*path ? 0 : AT_EMPTY_PATH));

    return fd >= 0 && (writable || mount_make_read_only(fd)) ? fd_take(&fd) : -1;
}

bool mount_attach(int mount_fd, int dir_fd, const char *name)
{
    return mount_fd >= 0 && syscall(SYS_move_mount, mount_fd, "", dir_fd, name,
                                    MOVE_MOUNT_F_EMPTY_PATH | MOVE_MOUNT_T_EMPTY_PATH) == 0;
}

/* Unlike tree_open_fd(), this crosses into the mounts made so far. */
static int open_in_root(int root_fd, const char *path, unsigned flags)
{
    struct open_how how = { .flags = O_PATH | O_CLOEXEC | flags,
                            .resolve = RESOLVE_IN_ROOT | RESOLVE_NO_MAGICLINKS };
    long fd = -1;

    for (int attempt = 0; attempt < RESOLVE_ATTEMPTS; attempt++) {
        fd = syscall(SYS_openat2, root_fd, path, &how, sizeof how);
        if (fd >= 0 || errno != EAGAIN)
            break;
    }
    return (int)fd;
}

static int make_target(int root_fd, const char *path, bool folder, struct arena *arena)
{
    int fd = open_in_root(root_fd, path, 0);

    if (fd >= 0 || errno != ENOENT)
        return fd;

    AUTO_FD int parent = make_target(root_fd, path_dir(arena, path), true, arena);
    const char *leaf = path_leaf(path);
    if (parent < 0)
        return -1;
    if ((folder ? mkdirat(parent, leaf, 0755) : mknodat(parent, leaf, S_IFREG | 0644, 0)) < 0 &&
        errno != EEXIST)
        return -1;
    /* EEXIST is a dangling link, as /etc/resolv.conf often is. A file can cover the link itself. */
    return open_in_root(root_fd, path, folder ? O_DIRECTORY : O_NOFOLLOW);
}

bool mount_attach_in_root(int mount_fd, int root_fd, const char *target, struct arena *arena,
                          struct error *err)
{
    struct stat source, root, place;
    struct statfs holder;

    if (fstat(mount_fd, &source) < 0 || fstat(root_fd, &root) < 0)
        return error_errno(err, "mount '%s'", target);

    bool folder = S_ISDIR(source.st_mode);
    const char *path = path_normalize(arena, path_join(arena, "/", target));
    AUTO_FD int fd = make_target(root_fd, path, folder, arena);
    if (fd < 0 || fstat(fd, &place) < 0 || fstatfs(fd, &holder) < 0)
        return error_errno(err, "make the mount point '%s'", target);
    if (holder.f_type == PROC_SUPER_MAGIC)
        return error_set(err, ERR_USAGE, "cannot mount at '%s': it leads into /proc", target);
    if (place.st_dev == root.st_dev && place.st_ino == root.st_ino)
        return error_set(err, ERR_USAGE, "cannot mount at '%s': it leads to the root", target);
    if (folder != S_ISDIR(place.st_mode))
        return error_set(err, ERR_USAGE, "cannot mount a %s at '%s': it is a %s in the image",
                         folder ? "folder" : "file", target, folder ? "file" : "folder");
    return mount_attach(mount_fd, fd, "") || error_errno(err, "mount '%s'", target);
}
