#include "oci/layer_cache.h"

#include "format/compress.h"
#include "format/tar.h"
#include "fs/file.h"
#include "fs/path.h"

/* A slot holds the layer, and an empty file named by its digest that shows it to be undamaged. */
static const char layer_name[] = "layer.tar.gz";

static bool measure(const char *folder, struct arena *arena, struct cached_layer *layer,
                    struct error *err)
{
    AUTO_FD int fd = -1;
    struct stat status;

    layer->path = path_join(arena, folder, layer_name);
    if (!file_open(layer->path, &fd, err) || !digest_of_fd(fd, &layer->digest, err))
        return false;
    if (fstat(fd, &status) < 0)
        return error_errno(err, "inspect '%s'", layer->path);
    layer->size = (uint64_t)status.st_size;
    return true;
}

static const char *witness_path(const char *folder, const struct cached_layer *layer,
                                struct arena *arena)
{
    return arena_printf(arena, "%s/%s", folder, digest_hex(layer->digest).text);
}

static bool compress_layer(const char *path, struct tree root, struct entries entries,
                           unsigned jobs, struct error *err)
{
    AUTO_ATOMIC_FILE struct atomic_file file = { 0 };

    if (!atomic_file_begin(&file, path, 0644, err))
        return false;

    AUTO_COMPRESSOR struct compressor *gzip =
        compressor_new(COMPRESS_GZIP, jobs, sink_to_fd(&file.fd));
    return tar_write_tree(root, entries, compressor_sink(gzip), err) &&
           compressor_finish(gzip, err) && atomic_file_commit(&file, err);
}

bool layer_cache_get(struct store *store, struct tree root, struct entries entries, unsigned jobs,
                     struct arena *arena, struct cached_layer *out, struct error *err)
{
    AUTO_HASHER struct hasher *hasher = hasher_new(HASH_SHA256);
    struct store_slot slot;
    const char *scratch;

    if (!tar_write_tree(root, entries, hasher_sink(hasher), err))
        return false;
    out->diff_id = hasher_digest(hasher);
    if (!store_slot_open(store, "layers", out->diff_id, arena, &slot, err))
        return false;
    if (slot.ready) {
        if (measure(slot.path, arena, out, err) && file_exists(witness_path(slot.path, out, arena)))
            return true;
        if (!store_slot_discard(store, &slot, err))
            return false;
    }
    if (!store_scratch(store, arena, &scratch, err) ||
        !compress_layer(path_join(arena, scratch, layer_name), root, entries, jobs, err) ||
        !measure(scratch, arena, out, err) ||
        !file_write(witness_path(scratch, out, arena), span_of(""), err))
        return false;
    out->path = path_join(arena, slot.path, layer_name);
    return store_slot_commit(store, &slot, scratch, err);
}
