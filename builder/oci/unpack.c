#include "oci/unpack.h"

#include <elf.h>
#include <string.h>
#include <time.h>

#include "base/text.h"
#include "format/reader.h"
#include "fs/file.h"
#include "fs/path.h"
#include "fs/place.h"
#include "fs/walk.h"
#include "image/environment.h"

static const char whiteout_prefix[] = ".wh.", opaque_whiteout[] = ".wh..wh..opq";

/* One placer serves all layers, so that a read-only folder stays open for the layers above. */
struct unpacking {
    struct placer placer;
    bool is_layered;
    struct map in_layer; /* the paths of this layer so far, and the folders that lead to them */
    int64_t newest, now;
    uint64_t bytes, members;
};

static bool hide_if_lower(void *context, struct walk_item *item, struct error *err)
{
    const struct unpacking *unpacking = context;

    if (map_get(&unpacking->in_layer, item->path))
        return true;
    item->skip = true;
    return walk_remove(item->parent_fd, item->name, err);
}

/* A whiteout hides what lower layers put there, but nothing of its own layer, wherever in the
 * archive it comes. */
static bool apply_whiteout(struct unpacking *unpacking, const char *marker, struct error *err)
{
    struct arena *arena = unpacking->placer.arena;
    struct tree root = unpacking->placer.tree;
    const char *leaf = path_leaf(marker), *name = text_after(leaf, whiteout_prefix);
    const char *path = path_dir(arena, marker);
    struct stat status;

    if (!text_equal(leaf, opaque_whiteout)) {
        if (!*name || text_equal(name, ".") || text_equal(name, ".."))
            return error_set(err, ERR_INTEGRITY, "the whiteout '%s' names no file", marker);
        path = path_normalize(arena, path_join(arena, path, name));
        if (!map_get(&unpacking->in_layer, path))
            return tree_remove(root, path, err);
    }
    return !tree_lstat(root, path, &status) || !S_ISDIR(status.st_mode) ||
           walk_tree(root, path, hide_if_lower, unpacking, err);
}

static bool fill_from_reader(void *reader, int fd, struct error *err)
{
    return reader_copy(reader, sink_to_fd(&fd), err);
}

static bool apply_member(struct unpacking *unpacking, struct reader *reader,
                         const struct entry *entry, struct error *err)
{
    struct arena *arena = unpacking->placer.arena;

    unpacking->bytes += entry->size;
    if (unpacking->bytes > READER_MOST_BYTES || ++unpacking->members > READER_MOST_ENTRIES)
        return error_set(err, ERR_INTEGRITY, "the image has more than 128 GiB or %d files",
                         READER_MOST_ENTRIES);
    if (unpacking->is_layered && text_starts(path_leaf(entry->path), whiteout_prefix))
        return apply_whiteout(unpacking, entry->path, err);

    for (const char *path = arena_strdup(arena, entry->path);
         !text_equal(path, ".") && map_add(arena, &unpacking->in_layer, path);)
        path = path_dir(arena, path);
    /* An epoch in the future would let the clock into whatever is built on this image. */
    if (entry->mtime > unpacking->newest && entry->mtime <= unpacking->now)
        unpacking->newest = entry->mtime;
    if (place_entry(&unpacking->placer, entry, fill_from_reader, reader, err))
        return true;
    if (err->errnum == ENOTDIR || err->errnum == ELOOP || err->errnum == EISDIR)
        err->kind = ERR_INTEGRITY;
    return false;
}

static bool apply_tar(struct unpacking *unpacking, int fd, struct error *err)
{
    AUTO_READER struct reader *reader = NULL;

    unpacking->in_layer = (struct map){ 0 };
    if (!reader_open_fd(fd, READER_TAR, &reader, err))
        return false;
    for (;;) {
        AUTO_ARENA struct arena *arena = arena_new();
        struct entry entry;
        bool found;

        if (!reader_next(reader, arena, &entry, &found, err))
            return false;
        if (!found)
            return true;
        if (!apply_member(unpacking, reader, &entry, err))
            return false;
    }
}

static bool begin(const char *path, struct arena *arena, struct tree *out_root,
                  struct unpacking *out, struct error *err)
{
    AUTO_TREE struct tree folder = TREE_NONE;

    if (!tree_open(path, &folder, err) || !tree_make_dirs(folder, "rootfs", err) ||
        !tree_open(path_join(arena, path, "rootfs"), out_root, err))
        return false;
    *out = (struct unpacking){
        .placer = { .arena = arena, .tree = *out_root, .owners = owners_new(arena) },
        .now = time(NULL),
    };
    return true;
}

static bool keep_environment(struct unpacking *unpacking, struct pairs env, struct error *err)
{
    struct arena *arena = unpacking->placer.arena;
    struct tree root = unpacking->placer.tree;
    struct pairs kept;
    bool differs = false;

    if (!environment_read(root, arena, &kept, err))
        return false;
    VEC_EACH (variable, env) {
        differs |= !text_equal(pairs_get(kept, variable->key), variable->value);
        pairs_set(arena, &kept, variable->key, variable->value);
    }

    AUTO_JSON json_t *object = environment_to_json(kept);
    return !differs || (tree_write(root, IMAGE_ENV_PATH, json_format(object, arena), 0644, err) &&
                        place_set_time(root, IMAGE_ENV_PATH, unpacking->newest, err));
}

static bool stamp_folder(void *epoch, struct walk_item *item, struct error *err)
{
    const struct timespec time = { .tv_sec = *(const int64_t *)epoch };

    return !S_ISDIR(item->status.st_mode) ||
           utimensat(item->parent_fd, item->name, (const struct timespec[]){ time, time }, 0) ==
               0 ||
           error_errno(err, "set the time of '%s'", item->path);
}

static bool finish(struct unpacking *unpacking, const char *path, const struct arch *arch,
                   int64_t epoch, struct arena *arena, struct image *out, struct error *err)
{
    struct placer *placer = &unpacking->placer;
    struct walk_item root = {
        .path = ".", .parent_fd = placer->tree.fd, .name = ".", .status.st_mode = S_IFDIR
    };

    /* Folders that no member describes would keep the time of their making. */
    return stamp_folder(&epoch, &root, err) &&
           walk_tree(placer->tree, ".", stamp_folder, &epoch, err) && place_finish(placer, err) &&
           image_seal(path, placer->owners, arch, epoch, arena, out, err);
}

/* A layer in one of Docker's archives has no digest but this one, of its uncompressed bytes. */
static bool check_diff_id(int fd, const char *diff_id, struct error *err)
{
    AUTO_HASHER struct hasher *hasher = hasher_new(HASH_SHA256);
    AUTO_READER struct reader *reader = NULL;

    if (!reader_open_fd(fd, READER_STREAM, &reader, err) ||
        !reader_copy(reader, hasher_sink(hasher), err))
        return false;

    struct hex actual = digest_name(hasher_digest(hasher));
    if (!text_equal(actual.text, diff_id))
        return error_set(err, ERR_INTEGRITY, "its content is %s, and the config says %s",
                         actual.text, diff_id);
    return lseek(fd, 0, SEEK_SET) == 0 || error_errno(err, "read it again");
}

bool unpack_oci(const struct oci_source *source, const struct oci_choice *choice, const char *path,
                struct arena *arena, struct image *out, struct error *err)
{
    AUTO_ARENA struct arena *scratch = arena_new();
    AUTO_TREE struct tree root = TREE_NONE;
    const struct oci_claim *claim = choice->config.claim;
    struct unpacking unpacking;

    if (!source_fetch_layers(source, choice, err) || !begin(path, scratch, &root, &unpacking, err))
        return false;
    unpacking.is_layered = true;
    VEC_EACH (layer, choice->manifest.parts) {
        const char *diff_id = choice->config.diff_ids.items[layer - choice->manifest.parts.items];
        AUTO_FD int fd = -1;

        /* A claim covers the same bytes, at no extra cost. */
        if (!source_open_blob(source, layer, &fd, err) ||
            (!claim && !check_diff_id(fd, diff_id, err)) || !apply_tar(&unpacking, fd, err))
            return error_wrap(err, "the layer %s", digest_name(layer->digest).text);
    }
    if ((!claim && !keep_environment(&unpacking, choice->config.env, err)) ||
        !finish(&unpacking, path, choice->config.arch, claim ? claim->epoch : unpacking.newest,
                arena, out, err))
        return false;
    if (claim && !digest_equal(claim->digest, out->digest))
        return error_set(err, ERR_INTEGRITY, "the image claims to be %s, but its files are %s",
                         digest_name(claim->digest).text, digest_name(out->digest).text);
    return true;
}

/* NULL when none of the usual programs is there to tell. */
static const struct arch *detect_arch(struct tree root)
{
    struct strings programs = STRINGS("/bin/sh", "/usr/bin/env", "/bin/bash", "/bin/busybox");

    VEC_EACH (program, programs) {
        AUTO_FD int fd = -1;
        struct error ignored;
        Elf64_Ehdr header;

        if (!tree_open_file(root, *program, &fd, NULL, &ignored) ||
            read(fd, &header, sizeof header) != sizeof header ||
            memcmp(header.e_ident, ELFMAG, SELFMAG) != 0)
            continue;
        if (header.e_machine == arch_aarch64.elf_machine)
            return &arch_aarch64;
        if (header.e_machine == arch_x86_64.elf_machine)
            return &arch_x86_64;
    }
    return NULL;
}

bool unpack_tarball(int fd, const struct arch *arch, const char *path, struct arena *arena,
                    struct image *out, struct error *err)
{
    AUTO_ARENA struct arena *scratch = arena_new();
    AUTO_TREE struct tree root = TREE_NONE;
    struct unpacking unpacking;

    if (!begin(path, scratch, &root, &unpacking, err) || !apply_tar(&unpacking, fd, err))
        return false;
    if (!unpacking.members)
        return error_set(err, ERR_INTEGRITY, "the archive is empty");

    const struct arch *found = detect_arch(root);
    if (found && arch && found != arch)
        return error_set(err, ERR_USAGE, "it has no image for %s, only for: %s", arch->name,
                         found->name);
    if (!found)
        found = arch ? arch : arch_host();
    return finish(&unpacking, path, found, unpacking.newest, arena, out, err);
}
