#include "image/image.h"

#include <fcntl.h>

#include "base/task.h"
#include "format/json.h"
#include "fs/file.h"
#include "fs/path.h"
#include "image/environment.h"
#include "image/image_tar.h"
#include "image/share.h"

#define MAX_MANIFEST_SIZE GIB

/* Of image.json and the manifest. How the files came about is the lock's image format. */
enum { FOLDER_FORMAT = 1 };

static bool damaged(const char *path, struct error *err)
{
    err->kind = ERR_INTEGRITY;
    return error_wrap(err, "the image in '%s' is damaged", path);
}

static bool read_description(const json_t *description, struct arena *arena, struct image *image,
                             struct error *err)
{
    const char *arch = json_get_text(description, "arch");
    json_int_t format = json_integer_value(json_object_get(description, "format"));

    if (format > FOLDER_FORMAT)
        return error_set(err, ERR_USAGE,
                         "the image in '%s' has format %lld, and this cloche knows formats up to "
                         "%d\nUpgrade cloche, or use another --store.",
                         image->path, format, FOLDER_FORMAT);
    image->arch = arch ? arch_find(arch) : NULL;
    image->epoch = json_integer_value(json_object_get(description, "epoch"));
    image->size = (uint64_t)json_integer_value(json_object_get(description, "size"));
    image->env = environment_from_json(json_object_get(description, "env"), arena);
    if (image->arch && digest_parse(json_get_text(description, "digest"), &image->digest))
        return true;
    error_format(err, ERR_INTEGRITY, "image.json lacks a field");
    return damaged(image->path, err);
}

static struct image image_at(const char *path, struct arena *arena)
{
    return (struct image){ .path = arena_strdup(arena, path),
                           .root_path = path_join(arena, path, "rootfs") };
}

bool image_open(const char *path, struct arena *arena, struct image *out, struct error *err)
{
    AUTO_JSON json_t *description = NULL;
    struct image image = image_at(path, arena);
    struct span text;

    if (!file_read(path_join(arena, path, "image.json"), 16 * MIB, arena, &text, NULL, err) ||
        !json_parse(text, &description, err))
        return damaged(path, err);
    if (!read_description(description, arena, &image, err))
        return false;
    *out = image;
    return true;
}

bool image_failed(const struct image *image, struct error *err)
{
    AUTO_ARENA struct arena *arena = arena_new();

    if (err->kind != ERR_INTEGRITY && err->errnum != ENOENT && err->errnum != ENOTDIR)
        return false;
    /* Without its description, the image is made again by the next command that wants it. */
    (void)unlink(path_join(arena, image->path, "image.json"));
    return damaged(image->path, err) || error_hint(err, "Run the command again to make it anew.");
}

static bool read_manifest(const struct image *image, struct arena *arena, struct entries *out,
                          struct error *err)
{
    AUTO_ARENA struct arena *scratch = arena_new();
    const char *path = path_join(scratch, image->path, "manifest");
    struct span text;

    return file_read(path, MAX_MANIFEST_SIZE, scratch, &text, NULL, err) &&
           manifest_parse(text.data, arena, out, err);
}

bool image_read_manifest(const struct image *image, struct arena *arena, struct entries *out,
                         struct error *err)
{
    return read_manifest(image, arena, out, err) || image_failed(image, err);
}

struct output {
    struct sink sink;
    bool has_failed;
};

static bool pass_on(void *context, const void *data, size_t size, struct error *err)
{
    struct output *output = context;

    output->has_failed = output->sink.write && !sink_write(output->sink, data, size, err);
    return !output->has_failed;
}

static bool write_checked(const struct image *image, struct output *output, struct error *err)
{
    AUTO_ARENA struct arena *arena = arena_new();
    AUTO_TREE struct tree root = TREE_NONE;
    struct entries entries;
    struct digest digest;

    if (!read_manifest(image, arena, &entries, err) || !tree_open(image->root_path, &root, err))
        return false;

    struct image_tar tar = image_tar_of(root, entries, arena);
    if (!image_tar_write(&tar, (struct sink){ pass_on, output }, &digest, err))
        return false;
    return digest_equal(digest, image->digest) ||
           error_set(err, ERR_INTEGRITY, "its files no longer match %s",
                     digest_name(image->digest).text);
}

bool image_write_tar(const struct image *image, struct sink sink, struct error *err)
{
    struct output output = { .sink = sink };

    return write_checked(image, &output, err) || (!output.has_failed && image_failed(image, err));
}

static bool write_description(const struct image *image, struct entries entries,
                              struct arena *arena, struct error *err)
{
    AUTO_BUFFER struct buffer manifest = { 0 };
    AUTO_JSON json_t *description = json_pack(
        "{si ss ss sI sI so}", "format", FOLDER_FORMAT, "digest", digest_name(image->digest).text,
        "arch", image->arch->name, "epoch", (json_int_t)image->epoch, "size",
        (json_int_t)image->size, "env", environment_to_json(image->env));

    manifest_format(entries, &manifest);
    return file_write(path_join(arena, image->path, "manifest"), buffer_span(&manifest), err) &&
           file_write(path_join(arena, image->path, "image.json"), json_format(description, arena),
                      err);
}

struct sealing {
    struct tree root;
    struct entries entries;
    struct image_origin origin; /* without a store, nothing is shared */
    struct image image;
};

static void flush_in_advance(struct tree root)
{
    AUTO_FD int fd = tree_open_fd(root, ".", O_RDONLY | O_DIRECTORY);

    (void)syncfs(fd);
}

static bool share_files(void *context, struct error *err)
{
    const struct sealing *sealing = context;
    AUTO_SHARED_FILES struct shared_files files =
        shared_files_open(sealing->origin.store, sealing->image.arch->name);

    if (!share_tree(&files, sealing->root, sealing->entries, sealing->origin.jobs, err))
        return false;
    /* The disk can work while the hash does, and leave little for the sync that counts. */
    if (!sealing->origin.parent)
        flush_in_advance(sealing->root);
    return true;
}

static bool seal(struct sealing *sealing, const struct owners *owners, struct arena *arena,
                 struct error *err)
{
    AUTO_ARENA struct arena *scratch = arena_new();
    AUTO_TREE struct tree root = TREE_NONE;
    AUTO_TASK struct task sharing = { 0 };
    struct image *image = &sealing->image;

    if (!tree_open(image->root_path, &root, err) ||
        !manifest_seal(root, owners, image->epoch, scratch, &sealing->entries, err) ||
        !environment_read(root, arena, &image->env, err))
        return false;
    sealing->root = root;

    const struct image_origin *origin = &sealing->origin;
    struct image_tar tar = image_tar_of(root, sealing->entries, scratch);
    if ((origin->store && !task_start(&sharing, share_files, sealing, err)) ||
        !image_tar_digest(&tar, origin->store, origin->parent, &image->digest, err) ||
        !task_finish(&sharing, err))
        return false;
    VEC_EACH (entry, sealing->entries)
        image->size += entry->size;
    return write_description(image, sealing->entries, scratch, err);
}

bool image_seal(const char *path, const struct owners *owners, const struct arch *arch,
                int64_t epoch, struct arena *arena, struct image *out, struct error *err)
{
    struct sealing sealing = { .image = image_at(path, arena) };

    sealing.image.arch = arch;
    sealing.image.epoch = epoch;
    if (!seal(&sealing, owners, arena, err))
        return false;
    *out = sealing.image;
    return true;
}

bool image_seal_shared(struct image_origin origin, const char *path, const struct owners *owners,
                       const struct arch *arch, int64_t epoch, struct error *err)
{
    AUTO_ARENA struct arena *arena = arena_new();
    struct sealing sealing = { .origin = origin, .image = image_at(path, arena) };

    sealing.image.arch = arch;
    sealing.image.epoch = epoch;
    return seal(&sealing, owners, arena, err);
}
