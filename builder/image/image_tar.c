#include "image/image_tar.h"

#include <fcntl.h>

#include "base/background_hash.h"
#include "base/log.h"
#include "base/text.h"
#include "format/tar.h"
#include "fs/path.h"
#include "fs/runs.h"

#define STATE_AREA "hash-states"

static bool is_in_leading_folders(const char *path)
{
    return path_under(path, "usr") && !path_under(path, "usr/local");
}

/* A hard link must follow its file. */
static bool leads(const struct entry *entry)
{
    return text_equal(entry->path, ".") ||
           (is_in_leading_folders(entry->path) &&
            (entry->type != ENTRY_HARDLINK || is_in_leading_folders(entry->link)));
}

struct image_tar image_tar_of(struct tree root, struct entries manifest, struct arena *arena)
{
    struct image_tar tar = { .root = root };
    bool has_leading_part = false;

    VEC_EACH (entry, manifest)
        has_leading_part |= text_equal(entry->path, IMAGE_FORMAT_PATH + 1);
    VEC_EACH (entry, manifest) {
        struct entries *part = has_leading_part && leads(entry) ? &tar.leading : &tar.rest;

        VEC_PUSH(arena, part, *entry);
    }
    return tar;
}

struct hashing {
    struct background_hash *hash;
    struct sink output;
};

static bool hash_and_pass(void *context, const void *data, size_t size, struct error *err)
{
    const struct hashing *hashing = context;

    background_hash_add(hashing->hash, data, size);
    return !hashing->output.write || sink_write(hashing->output, data, size, err);
}

typedef bool part_writer(struct tree, struct entries, struct sink, struct error *);

static bool hash_part(part_writer *write_part, struct tree root, struct entries entries,
                      struct hasher *hasher, struct sink output, struct error *err)
{
    AUTO_BACKGROUND_HASH struct background_hash *hash = NULL;

    return background_hash_start(hasher, &hash, err) &&
           write_part(root, entries,
                      (struct sink){ hash_and_pass, &(struct hashing){ hash, output } }, err);
}

bool image_tar_write(const struct image_tar *tar, struct sink output, struct digest *out,
                     struct error *err)
{
    AUTO_HASHER struct hasher *hasher = hasher_new(HASH_SHA256);

    if (!hash_part(tar_write_members, tar->root, tar->leading, hasher, output, err) ||
        !hash_part(tar_write_tree, tar->root, tar->rest, hasher, output, err))
        return false;
    *out = hasher_digest(hasher);
    return true;
}

/* A file that could not be linked to the parent's was copied. */
static bool has_same_content(int left_folder, int right_folder, const char *name, struct error *err)
{
    AUTO_FD int left = openat(left_folder, name, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
    AUTO_FD int right = openat(right_folder, name, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
    struct digest left_digest, right_digest;

    return digest_of_fd(left, &left_digest, err) && digest_of_fd(right, &right_digest, err) &&
           digest_equal(left_digest, right_digest);
}

static bool compare_file(const struct run_file *file, struct error *err)
{
    struct stat theirs, ours;

    if (fstatat(file->from, file->name, &theirs, AT_SYMLINK_NOFOLLOW) < 0 ||
        fstatat(file->into, file->name, &ours, AT_SYMLINK_NOFOLLOW) < 0)
        return error_errno(err, "inspect '%s'", file->entry->path);
    if (theirs.st_ino == ours.st_ino && theirs.st_dev == ours.st_dev)
        return true;
    return has_same_content(file->from, file->into, file->name, err) ||
           error_set(err, ERR_INTEGRITY, "'%s' has changed", file->entry->path);
}

static bool leads_with_files_of(const struct image_tar *tar, const struct image *parent,
                                struct arena *arena)
{
    AUTO_TREE struct tree from = TREE_NONE;
    struct error difference;

    if (!tree_open(parent->root_path, &from, &difference))
        return false;

    struct file_runs runs = { 0 };
    VEC_EACH (entry, tar->leading)
        if (entry->type == ENTRY_FILE)
            file_runs_add(&runs, entry, arena);
    return file_runs_each(runs, from, tar->root, compare_file, &difference);
}

static struct digest hash_entries(struct entries entries)
{
    AUTO_BUFFER struct buffer text = { 0 };

    manifest_format(entries, &text);
    return digest_of(text.data, text.size);
}

/* The listing covers all that the members' headers hold, and the image their content. */
static struct digest state_key(struct digest image, struct digest listing)
{
    AUTO_HASHER struct hasher *hasher = store_cache_hasher();

    hasher_add(hasher, &image, sizeof image);
    hasher_add(hasher, &listing, sizeof listing);
    return hasher_digest(hasher);
}

bool image_tar_digest(const struct image_tar *tar, struct store *store, const struct image *parent,
                      struct digest *out, struct error *err)
{
    if (!store || tar->leading.count == 0)
        return image_tar_write(tar, (struct sink){ 0 }, out, err);

    AUTO_ARENA struct arena *arena = arena_new();
    AUTO_HASHER struct hasher *hasher = hasher_new(HASH_SHA256);
    struct digest listing = hash_entries(tar->leading);
    bool has_parents_files = parent && leads_with_files_of(tar, parent, arena);
    const char *kept =
        has_parents_files
            ? store_read_own_record(store, STATE_AREA, state_key(parent->digest, listing), arena)
            : NULL;

    if (kept && hasher_resume(hasher, kept))
        log_debug("/usr is unchanged, and is not hashed again");
    else if (!hash_part(tar_write_members, tar->root, tar->leading, hasher, (struct sink){ 0 },
                        err))
        return false;

    struct hex state = hasher_state(hasher);
    if (!hash_part(tar_write_tree, tar->root, tar->rest, hasher, (struct sink){ 0 }, err))
        return false;
    *out = hasher_digest(hasher);
    if (!parent || (has_parents_files && !kept))
        store_write_record(store, STATE_AREA, state_key(parent ? parent->digest : *out, listing),
                           state.text);
    return true;
}
