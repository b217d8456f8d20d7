/* Lays an image's files into a tree, and checks an image before it is so used. */
#include "image/image.h"

#include <fcntl.h>
#include <time.h>

#include "base/text.h"
#include "fs/access.h"
#include "fs/path.h"
#include "fs/place.h"
#include "fs/runs.h"

enum { READ_WHOLE_AFTER_S = 24 * 3600 };

static bool check_file(const struct run_file *file, struct error *err)
{
    const struct entry *entry = file->entry;
    struct stat status;

    if (fstatat(file->from, file->name, &status, AT_SYMLINK_NOFOLLOW) < 0)
        return error_errno(err, "inspect '%s'", entry->path);
    if (status.st_mode != (S_IFREG | manifest_sealed_mode(entry->mode, false)) ||
        (uint64_t)status.st_size != entry->size || status.st_mtime != entry->mtime)
        return error_set(err, ERR_INTEGRITY, "'%s' has been changed", entry->path);
    return true;
}

static bool check_files(const struct image *image, struct arena *arena, struct error *err)
{
    AUTO_TREE struct tree root = TREE_NONE;
    struct entries entries;

    if (!image_read_manifest(image, arena, &entries, err))
        return false;
    if (!tree_open(image->root_path, &root, err))
        return image_failed(image, err);

    struct file_runs runs = { 0 };
    VEC_EACH (entry, entries)
        if (entry->type == ENTRY_FILE)
            file_runs_add(&runs, entry, arena);
    return file_runs_each(runs, root, TREE_NONE, check_file, err) || image_failed(image, err);
}

bool image_check(const struct image *image, struct error *err)
{
    AUTO_ARENA struct arena *arena = arena_new();
    /* Its time says when the content was last known to be whole. */
    const char *description = path_join(arena, image->path, "image.json");
    struct stat status;

    if (!check_files(image, arena, err))
        return false;
    if (stat(description, &status) == 0 && time(NULL) - status.st_mtime < READ_WHOLE_AFTER_S)
        return true;
    if (!image_write_tar(image, (struct sink){ 0 }, err))
        return false;
    utimensat(AT_FDCWD, description, NULL, 0);
    return true;
}

/* Where the disk does not show the true mode, the file needs an inode of its own. */
static bool can_be_linked(const struct entry *entry)
{
    return entry->type == ENTRY_FILE && (entry->mode & 06400) == 0400;
}

static bool clone_entry(struct tree from, struct placer *placer, const struct entry *entry,
                        bool share, struct error *err)
{
    AUTO_FD int fd = -1;
    const char *leaf;

    if (!share || !can_be_linked(entry))
        return place_copy(placer, from, entry, err);
    return tree_open_parent(from, entry->path, false, &fd, &leaf, err) &&
           place_file(placer, entry, fd, leaf, true, err);
}

bool image_link_entries(const struct image *image, struct entries entries, struct tree into,
                        struct owners *owners, struct error *err)
{
    AUTO_ARENA struct arena *arena = arena_new();
    AUTO_TREE struct tree from = TREE_NONE;
    struct placer placer = { .arena = arena, .tree = into, .owners = owners };

    if (!tree_open(image->root_path, &from, err))
        return false;
    VEC_EACH (entry, entries)
        if (!clone_entry(from, &placer, entry, true, err))
            return image_failed(image, err);
    return place_finish(&placer, err);
}

static bool link_file(const struct run_file *file, struct error *err)
{
    return linkat(file->from, file->name, file->into, file->name, 0) == 0 ||
           error_errno(err, "create '%s'", file->entry->path);
}

/* The tree has only folders so far, so no link can lead the path elsewhere. */
static bool clone_folder(struct placer *placer, const struct entry *entry, struct error *err)
{
    if (!placer->owners || owners_needs_record(entry) || text_equal(entry->path, "."))
        return place_entry(placer, entry, NULL, NULL, err);
    VEC_PUSH(placer->arena, &placer->dirs, *entry);
    return mkdirat(placer->tree.fd, entry->path, 0700) == 0 ||
           error_errno(err, "create the folder '%s'", entry->path);
}

/* Most files need only a link, and those are made in parallel, between the folders and the rest. */
static bool clone_all(struct tree from, struct placer *placer, struct entries entries, bool share,
                      struct error *err)
{
    struct file_runs runs = { 0 };
    VEC(const struct entry *) rest = { 0 };

    VEC_EACH (entry, entries) {
        if (share && can_be_linked(entry) && !owners_needs_record(entry))
            file_runs_add(&runs, entry, placer->arena);
        else if (entry->type != ENTRY_DIR)
            VEC_PUSH(placer->arena, &rest, entry);
        else if (!clone_folder(placer, entry, err))
            return false;
    }
    if (!file_runs_each(runs, from, placer->tree, link_file, err))
        return false;
    VEC_EACH (entry, rest)
        if (!clone_entry(from, placer, *entry, share, err))
            return false;
    return true;
}

bool image_clone(const struct image *image, struct tree into, struct owners *owners, bool share,
                 struct arena *arena, struct entries *widened, struct error *err)
{
    AUTO_ARENA struct arena *scratch = arena_new();
    AUTO_TREE struct tree from = TREE_NONE;
    struct placer placer = { .arena = scratch, .tree = into, .owners = owners };
    struct entries entries;

    if (!image_read_manifest(image, scratch, &entries, err) ||
        !tree_open(image->root_path, &from, err))
        return false;
    if (!clone_all(from, &placer, entries, share, err))
        return image_failed(image, err);
    return place_finish(&placer, err) &&
           (!widened || access_is_wide(entries) || access_widen(into, arena, widened, err));
}
