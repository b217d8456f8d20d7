/* Opens libraries with the real loader, and prints "ok", or "failed N: " and dlerror().
 * Usage: opener LIBRARY[:global]...
 * Without arguments it reads one comma-separated order a line, and tries each in a new process. */
#include <dlfcn.h>
#include <stdio.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

static int open_all(char **names)
{
    for (int i = 0; names[i]; i++) {
        char *global = strstr(names[i], ":global");

        if (global)
            *global = '\0';
        if (!dlopen(names[i], RTLD_NOW | (global ? RTLD_GLOBAL : RTLD_LOCAL))) {
            printf("failed %d: %s\n", i + 1, dlerror());
            return 1;
        }
    }
    puts("ok");
    return 0;
}

int main(int argc, char **argv)
{
    static char line[65536];

    if (argc > 1)
        return open_all(argv + 1);
    while (fgets(line, sizeof line, stdin)) {
        char *names[256] = { strtok(line, ",\n") };

        for (int i = 1; i < 255 && names[i - 1]; i++)
            names[i] = strtok(NULL, ",\n");
        if (fork() == 0) {
            open_all(names);
            fflush(stdout);
            _exit(0);
        }
        wait(NULL);
    }
    return 0;
}
