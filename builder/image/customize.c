#include "image/customize.h"

#include <string.h>

#include "base/log.h"
#include "base/text.h"
#include "fs/place.h"
#include "fs/walk.h"
#include "pkg/inputs.h"

static bool fill_from_download(struct assembly *assembly, const struct recipe_file *file, int fd,
                               struct error *err)
{
    const struct lock_entry *entry =
        lock_find_entry(lock_entries_of(assembly->locked, "files"), file->path);
    AUTO_FD int download = -1;

    if (!entry)
        return error_set(err, ERR_RECIPE, "the lock lacks this file\nRun `cloche lock`.");

    /* The recipe's address may have credentials, which the lock leaves out. */
    struct lock_entry addressed = *entry;
    addressed.repository = NULL;
    addressed.path = file->url;
    return inputs_open(assembly->fetcher, assembly->recipe, assembly->locked, &addressed, &download,
                       err) &&
           io_copy(download, fd, err);
}

static bool add_file(struct assembly *assembly, const struct recipe_file *file, struct error *err)
{
    AUTO_FD int fd = -1;
    struct stat status;

    if (tree_stat(assembly->root, file->path, &status) && S_ISDIR(status.st_mode))
        return error_set(err, ERR_RECIPE,
                         "the image has a folder of that name\n"
                         "Give the whole path, with the file's own name.");
    if (!tree_create(assembly->root, file->path, 0600, &fd, err) ||
        !(file->url ? fill_from_download(assembly, file, fd, err)
                    : io_write(fd, file->content.data, file->content.size, err)))
        return false;
    if (fchmod(fd, file->mode) < 0)
        return error_errno(err, "set its mode");
    return place_set_time(assembly->root, file->path, assembly->epoch, err);
}

bool customize_files(struct assembly *assembly, struct error *err)
{
    VEC_EACH (file, assembly->recipe->files)
        if (!add_file(assembly, file, err))
            return error_wrap(err, "%s: %s", file->where, file->path);
    return true;
}

struct last_write {
    struct timespec changed;
    size_t line; /* 0: before any */
};

struct write_tracker {
    struct arena *arena;
    struct map paths;
    size_t line;
};

static bool note_write(void *context, struct walk_item *item, struct error *err)
{
    struct write_tracker *tracker = context;
    struct last_write *last = map_get(&tracker->paths, item->path);
    struct timespec changed = item->status.st_ctim;

    (void)err;
    if (!last) {
        last = ARENA_NEW(tracker->arena, struct last_write);
        map_put(tracker->arena, &tracker->paths, arena_strdup(tracker->arena, item->path), last);
    }
    if (last->changed.tv_sec != changed.tv_sec || last->changed.tv_nsec != changed.tv_nsec)
        *last = (struct last_write){ changed, tracker->line };
    item->skip = (item->status.st_mode & 0500) != 0500;
    return true;
}

static bool run_line(struct assembly *assembly, const char *line, size_t number,
                     const char *time_zone, struct error *err)
{
    AUTO_ARENA struct arena *arena = arena_new();
    struct sandbox_spec spec = assembly_sandbox(assembly, arena);
    struct strings bash = STRINGS("/bin/bash", "-eo", "pipefail", "-c", line);
    struct strings sh = STRINGS("/bin/sh", "-ec", line);
    int shown = (int)strcspn(line, "\n");
    const char *what = arena_printf(arena, "setup line %zu (%.*s%s)", number,
                                    shown < 60 ? shown : 60, line, shown > 60 ? "..." : "");

    spec.argv = tree_exists(assembly->root, "/bin/bash") ? bash : sh;
    pairs_set(arena, &spec.env, "DEBIAN_FRONTEND", "noninteractive");
    VEC_EACH (variable, assembly->env)
        pairs_set(arena, &spec.env, variable->key, variable->value);
    if (time_zone)
        pairs_set(arena, &spec.env, "TZ", time_zone);
    log_info("Running %s", what);
    return assembly_run_in(assembly, &spec, what, NULL, err);
}

bool customize_setup(struct assembly *assembly, const char *time_zone, struct buffer *writes,
                     struct error *err)
{
    AUTO_ARENA struct arena *arena = arena_new();
    struct strings lines = assembly->recipe->setup;
    struct write_tracker tracker = { .arena = arena };

    if (lines.count && !walk_tree(assembly->root, ".", note_write, &tracker, err))
        return false;
    VEC_EACH (line, lines)
        if (!run_line(assembly, *line, ++tracker.line, time_zone, err) ||
            !walk_tree(assembly->root, ".", note_write, &tracker, err))
            return false;

    struct strings paths = map_keys(arena, &tracker.paths);
    VEC_EACH (path, paths) {
        const struct last_write *last = map_get(&tracker.paths, *path);

        if (last->line && !text_has_control(*path))
            buffer_printf(writes, "%zu %s\n", last->line, *path);
    }
    return true;
}
