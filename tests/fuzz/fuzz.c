#include "fuzz.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#include "base/log.h"
#include "fs/file.h"
#include "fs/path.h"

#define FUZZ_ROW(name) { #name, fuzz_##name },
const struct fuzz_target fuzz_targets[] = { FUZZ_TARGETS(FUZZ_ROW){ 0 } };

void fuzz_fail(const char *file, int line, const char *promise)
{
    fprintf(stderr, "%s:%d: broken promise: %s\n", file, line, promise);
    abort();
}

void fuzz_begin(const char *folder_path)
{
    struct strings moved = STRINGS("HOME", "PATH", "CLOCHE_APT_DIR", "XDG_CONFIG_HOME");
    struct strings dropped =
        STRINGS("MAMBA_CHANNEL_ALIAS", "CONDA_CHANNEL_ALIAS", "MAMBARC", "CONDARC", "CONDA_PREFIX",
                "REGISTRY_AUTH_FILE", "XDG_RUNTIME_DIR", "DOCKER_CONFIG");

    VEC_EACH (name, moved)
        PROMISE(setenv(*name, folder_path, 1) == 0);
    VEC_EACH (name, dropped)
        PROMISE(unsetenv(*name) == 0);
    log_set_level(LOG_QUIET);
}

static void empty_folder(const struct fuzz_input *input)
{
    struct strings names;
    struct error err;

    PROMISE(tree_list(input->folder, ".", input->arena, &names, &err));
    VEC_EACH (name, names)
        PROMISE(tree_remove(input->folder, *name, &err));
}

bool fuzz_run(const struct fuzz_target *target, struct span data, struct error *err)
{
    AUTO_ARENA struct arena *arena = arena_new();
    AUTO_FD int fd = memfd_create("input", MFD_CLOEXEC);
    AUTO_TREE struct tree folder = TREE_NONE;
    const char *folder_path = getenv("HOME");
    const char *text = arena_copy(arena, data.data, data.size);
    char *exact = memory_resize(NULL, data.size + 1);

    memcpy(exact + 1, text, data.size);
    PROMISE(fd >= 0 && io_write(fd, text, data.size, err) && lseek(fd, 0, SEEK_SET) == 0);
    PROMISE(tree_open(folder_path, &folder, err));

    struct fuzz_input input = {
        arena, { exact + 1, data.size }, { text, data.size }, text, fd, folder, folder_path
    };
    err->text[0] = '\0';
    bool taken = target->run(&input, err);

    free(exact);
    empty_folder(&input);
    return taken;
}

const char *fuzz_place(const struct fuzz_input *input, const char *path)
{
    struct error err;

    PROMISE(tree_write(input->folder, path, input->bytes, 0644, &err));
    return path_join(input->arena, input->folder_path, path);
}

void fuzz_touch(struct span bytes)
{
    volatile char last;

    for (size_t i = 0; i < bytes.size; i++)
        last = bytes.data[i];
    (void)last;
}

struct fuzz_mirror fuzz_mirror_open(const struct fuzz_input *input)
{
    struct arena *arena = input->arena;
    struct fetch_options options = { .offline = true, .no_fallback = true };
    struct fuzz_mirror mirror = { .origin.name = "sample" };
    struct error err;

    PROMISE(store_open(path_join(arena, input->folder_path, "store"), arena, &mirror.store, &err));
    mirror.fetcher = fetcher_new(mirror.store, &options, arena);
    strings_add(arena, &mirror.origin.urls,
                arena_printf(arena, "file://%s/mirror", input->folder_path));
    return mirror;
}

void fuzz_mirror_release(struct fuzz_mirror *mirror)
{
    fetcher_close(mirror->fetcher);
    store_close(mirror->store);
}
