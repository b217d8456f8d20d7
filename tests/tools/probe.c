/* Reports, from inside a sandbox, what a process can see and do there. Calls that should be refused
 * get arguments that are invalid, so they do nothing even where they are let through. */
#include <errno.h>
#include <fcntl.h>
#include <glob.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <net/if.h>
#include <netinet/in.h>
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/macros.h"

static void report(const char *name, long result)
{
    printf("%s %s\n", name, result < 0 ? strerrorname_np(errno) : "ok");
}

static int descriptors(char **args)
{
    (void)args;
    for (int fd = 0; fd < 4096; fd++)
        if (fcntl(fd, F_GETFD) >= 0)
            printf("%d\n", fd);
    return 0;
}

static int init(char **args)
{
    (void)args;
    report("exe", open("/proc/1/exe", O_RDONLY));
    report("fd", open("/proc/1/fd/0", O_RDONLY));
    report("root", open("/proc/1/root", O_PATH));
    report("mem", open("/proc/1/mem", O_RDONLY));
    return 0;
}

static int environments(char **args)
{
    glob_t found;

    (void)args;
    if (glob("/proc/[0-9]*/environ", 0, NULL, &found) != 0)
        return 1;
    for (size_t i = 0; i < found.gl_pathc; i++) {
        FILE *file = fopen(found.gl_pathv[i], "r");

        for (int byte; file && (byte = getc(file)) != EOF;)
            putchar(byte ? byte : '\n');
        if (file)
            fclose(file);
    }
    globfree(&found);
    return 0;
}

/* The kernel's own answer to each of these is EINVAL, EBADF or EFAULT. */
static int calls(char **args)
{
    (void)args;
    report("mount", syscall(SYS_mount, 1, 1, 1, 0, 0));
    report("umount2", syscall(SYS_umount2, 0, -1));
    report("open_tree", syscall(SYS_open_tree, -1, 0, -1));
    report("mount_setattr", syscall(SYS_mount_setattr, -1, 0, -1, 0, 0));
    report("setns", syscall(SYS_setns, -1, 0));
    report("unshare", syscall(SYS_unshare, CLONE_NEWUSER | CLONE_VFORK));
    report("clone", syscall(SYS_clone, CLONE_NEWUSER | CLONE_FS, 0, 0, 0, 0));
    report("clone3", syscall(SYS_clone3, 0, 0));
    report("keyctl", syscall(SYS_keyctl, -1));
    report("io_uring_setup", syscall(SYS_io_uring_setup, 0, 0));
    report("TIOCSTI", syscall(SYS_ioctl, -1, TIOCSTI, 0));
    report("TIOCSTI-high-bits", syscall(SYS_ioctl, -1, 1UL << 32 | TIOCSTI, 0));
    report("TIOCLINUX", syscall(SYS_ioctl, -1, TIOCLINUX, 0));
    report("TIOCGWINSZ", syscall(SYS_ioctl, -1, TIOCGWINSZ, 0));
    return 0;
}

static int interfaces(char **args)
{
    struct if_nameindex *all = if_nameindex();
    int control = socket(AF_INET, SOCK_DGRAM, 0);

    (void)args;
    for (const struct if_nameindex *each = all; each && each->if_name; each++) {
        struct ifreq request = { 0 };

        snprintf(request.ifr_name, sizeof request.ifr_name, "%s", each->if_name);
        if (ioctl(control, SIOCGIFFLAGS, &request) == 0 && (request.ifr_flags & IFF_UP))
            puts(each->if_name);
    }
    return !all;
}

/* listen COMMAND...: runs it with PORT set to a port of the loopback address that is listening. */
static int with_listener(char **args)
{
    struct sockaddr_in address = { AF_INET, .sin_addr.s_addr = htonl(INADDR_LOOPBACK) };
    socklen_t size = sizeof address;
    int server = socket(AF_INET, SOCK_STREAM, 0);
    char port[8];

    if (bind(server, (void *)&address, size) < 0 || listen(server, 4) < 0 ||
        getsockname(server, (void *)&address, &size) < 0)
        return 1;
    snprintf(port, sizeof port, "%u", ntohs(address.sin_port));
    setenv("PORT", port, 1);
    return execvp(args[0], args);
}

/* connect PORT */
static int connect_to_loopback(char **args)
{
    struct sockaddr_in address = { AF_INET, htons((uint16_t)strtoul(args[0], NULL, 10)),
                                   .sin_addr.s_addr = htonl(INADDR_LOOPBACK) };

    report("connect", connect(socket(AF_INET, SOCK_STREAM, 0), (void *)&address, sizeof address));
    return 0;
}

/* hold MEGABYTES COPIES SECONDS: fills memory, which that many processes then share. */
static int hold(char **args)
{
    size_t size = strtoul(args[0], NULL, 10) * MIB;
    char *memory = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

    if (memory == MAP_FAILED)
        return 1;
    memset(memory, 1, size);
    for (unsigned long copies = strtoul(args[1], NULL, 10); copies > 1 && fork() > 0; copies--)
        continue;
    sleep((unsigned)strtoul(args[2], NULL, 10));
    while (wait(NULL) > 0)
        continue;
    return 0;
}

/* stubborn MARK: ignores SIGTERM and leaves a daemon that does too. MARK is for pgrep. */
static int stubborn(char **args)
{
    (void)args;
    signal(SIGTERM, SIG_IGN);
    if (fork() == 0 && daemon(0, 1) == 0) {
        puts("daemon started");
        fflush(stdout);
    }
    sleep(300);
    return 0;
}

/* without unshare|fsopen COMMAND...: stands in for a host that refuses this call. */
static int without(char **args)
{
    struct sock_filter code[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
        BPF_JUMP(BPF_JMP | BPF_JEQ, strcmp(args[0], "unshare") == 0 ? SYS_unshare : SYS_fsopen, 0,
                 1),
        BPF_STMT(BPF_RET, SECCOMP_RET_ERRNO | EPERM),
        BPF_STMT(BPF_RET, SECCOMP_RET_ALLOW),
    };

    if (prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) < 0 ||
        prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &(struct sock_fprog){ COUNT_OF(code), code }) <
            0)
        return 1;
    return execvp(args[1], args + 1);
}

int main(int argc, char **argv)
{
    static const struct {
        const char *name;
        int arguments;
        int (*run)(char **args);
    } verbs[] = {
        { "descriptors", 0, descriptors },     { "init", 0, init },
        { "environments", 0, environments },   { "calls", 0, calls },
        { "interfaces", 0, interfaces },       { "listen", 1, with_listener },
        { "connect", 1, connect_to_loopback }, { "hold", 3, hold },
        { "stubborn", 1, stubborn },           { "without", 2, without },
    };

    for (size_t i = 0; i < COUNT_OF(verbs); i++)
        if (argc >= 2 + verbs[i].arguments && strcmp(argv[1], verbs[i].name) == 0)
            return verbs[i].run(argv + 2);
    fputs("usage: probe VERB [ARGUMENT...]\n", stderr);
    return 2;
}
