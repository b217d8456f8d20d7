#include "pkg/wheel/unpack.h"

#include <string.h>

#include "base/interrupt.h"
#include "base/map.h"
#include "base/text.h"
#include "format/reader.h"
#include "fs/path.h"
#include "pkg/wheel/record.h"

#define MOST_RECORD_BYTES (128 * MIB)

struct unpacking {
    struct arena *arena;
    struct tree tree;
    int64_t mtime;
    uint64_t total_bytes;
    struct map paths;
    struct unpacked_wheel wheel;
};

static bool write_member(struct unpacking *unpacking, struct reader *reader,
                         const struct entry *member, struct error *err)
{
    const struct timespec times[2] = { { .tv_sec = unpacking->mtime },
                                       { .tv_sec = unpacking->mtime } };
    AUTO_HASHER struct hasher *hasher = hasher_new(HASH_SHA256);
    struct unpacked_file file = { .path = member->path };
    AUTO_FD int fd = -1;
    char block[64 * KIB];

    if (!tree_create(unpacking->tree, file.path, member->mode & 0111 ? 0755 : 0644, &fd, err))
        return false;
    for (size_t size = 1; size; file.size += size) {
        if (!reader_read(reader, block, sizeof block, &size, err) ||
            !io_write(fd, block, size, err))
            return error_wrap(err, "%s", file.path);
        hasher_add(hasher, block, size);
        if ((unpacking->total_bytes += size) > UNPACK_MOST_BYTES)
            return error_set(err, ERR_INTEGRITY, "it unpacks to more than %s",
                             text_size(unpacking->arena, UNPACK_MOST_BYTES));
    }
    if (futimens(fd, times) < 0)
        return error_errno(err, "set the time of '%s'", file.path);
    file.digest = hasher_digest(hasher);
    VEC_PUSH(unpacking->arena, &unpacking->wheel.files, file);
    return true;
}

static bool note_member(struct unpacking *unpacking, const struct entry *member, struct error *err)
{
    const char *top, *rest, *known = unpacking->wheel.info_dir;

    if (member->type != ENTRY_FILE)
        return error_set(err, ERR_INTEGRITY, "'%s' is not a regular file", member->path);
    if (!map_add(unpacking->arena, &unpacking->paths, member->path))
        return error_set(err, ERR_INTEGRITY, "it has '%s' twice", member->path);
    if (unpacking->paths.count > UNPACK_MOST_FILES)
        return error_set(err, ERR_INTEGRITY, "it has more than %d files", UNPACK_MOST_FILES);
    if (!text_cut(unpacking->arena, member->path, "/", &top, &rest) ||
        !text_ends(top, ".dist-info"))
        return true;
    if (known && !text_equal(known, top))
        return error_set(err, ERR_INTEGRITY, "it has both %s and %s", known, top);
    unpacking->wheel.info_dir = top;
    return true;
}

static bool write_members(struct unpacking *unpacking, int fd, struct error *err)
{
    AUTO_READER struct reader *reader = NULL;

    if (!reader_open_fd(fd, READER_ZIP, &reader, err))
        return false;
    for (;;) {
        struct entry member;
        bool found;

        if (!interrupt_check(err) || !reader_next(reader, unpacking->arena, &member, &found, err))
            return false;
        if (!found)
            return unpacking->wheel.info_dir ||
                   error_set(err, ERR_INTEGRITY, "it has no .dist-info folder");
        if (member.type != ENTRY_DIR && (!note_member(unpacking, &member, err) ||
                                         !write_member(unpacking, reader, &member, err)))
            return false;
    }
}

static bool read_info(const struct unpacking *unpacking, const char *name, uint64_t limit,
                      struct span *out, struct error *err)
{
    const char *path = path_join(unpacking->arena, unpacking->wheel.info_dir, name);

    if (!map_get(&unpacking->paths, path))
        return error_set(err, ERR_INTEGRITY, "it has no %s", path);
    return tree_read(unpacking->tree, path, limit, unpacking->arena, out, NULL, err);
}

static bool check_file(const struct unpacking *unpacking, const struct unpacked_file *file,
                       const struct record_row *row, struct error *err)
{
    struct hex hex = digest_hex(file->digest);
    enum hash_kind kind;
    uint64_t size;

    if (!row)
        return error_set(err, ERR_INTEGRITY, "its RECORD does not list '%s'", file->path);
    if (!record_hash_kind(row, &kind))
        return error_set(err, ERR_INTEGRITY, "its RECORD has no SHA-2 hash for '%s'", file->path);
    if (kind != HASH_SHA256) {
        AUTO_HASHER struct hasher *hasher = hasher_new(kind);
        AUTO_FD int fd = -1;

        if (!tree_open_file(unpacking->tree, file->path, &fd, NULL, err) ||
            !sink_write_fd(hasher_sink(hasher), fd, err))
            return false;
        hex = hasher_hex(hasher);
    }
    if (!record_hash_is(row, hex.text))
        return error_set(err, ERR_INTEGRITY, "'%s' does not have the hash in its RECORD",
                         file->path);
    if (*row->size && (!text_to_unsigned(row->size, 10, &size) || size != file->size))
        return error_set(err, ERR_INTEGRITY, "'%s' does not have the size in its RECORD",
                         file->path);
    return true;
}

static bool check_record(struct unpacking *unpacking, struct error *err)
{
    struct unpacked_wheel *wheel = &unpacking->wheel;
    struct map rows = { 0 };
    struct span text;
    size_t count = 0;

    if (!read_info(unpacking, "RECORD", MOST_RECORD_BYTES, &text, err))
        return false;

    struct record record = record_parse(unpacking->arena, text.data);
    VEC_EACH (row, record) {
        const char *path;

        if (row->path[0] == '/')
            return error_set(err, ERR_INTEGRITY, "the name '%s' leads outside the root", row->path);
        if (!path_clean_member(unpacking->arena, row->path, &path, err))
            return error_wrap(err, "RECORD");
        if (*row->hash && !text_ends(row->path, "/") && !map_get(&unpacking->paths, path))
            return error_set(err, ERR_INTEGRITY, "it lacks '%s', which its RECORD lists", path);
        map_put(unpacking->arena, &rows, path, row);
    }
    VEC_EACH (file, wheel->files) {
        const char *name = path_under(file->path, wheel->info_dir);

        if (name && strings_contain(STRINGS("RECORD", "RECORD.jws", "RECORD.p7s"), name))
            continue;
        if (!check_file(unpacking, file, map_get(&rows, file->path), err))
            return false;
        wheel->files.items[count++] = *file;
    }
    wheel->files.count = count;
    return true;
}

static bool read_descriptions(struct unpacking *unpacking, const struct lock_entry *entry,
                              struct error *err)
{
    struct arena *arena = unpacking->arena;
    struct span format, metadata;
    struct pep440 version;

    if (!read_info(unpacking, "WHEEL", METADATA_MOST_BYTES, &format, err) ||
        !read_info(unpacking, "METADATA", METADATA_MOST_BYTES, &metadata, err))
        return false;

    struct pairs headers = metadata_headers(arena, format.data);
    const char *format_version = pairs_get(headers, "wheel-version");
    const char *is_pure = pairs_get(headers, "root-is-purelib");
    if (!format_version || !text_starts(format_version, "1."))
        return error_set(err, ERR_INTEGRITY, "its Wheel-Version is %s, not 1.x",
                         format_version ? format_version : "missing");
    unpacking->wheel.is_pure = is_pure && text_equal(text_lower(arena, is_pure), "true");
    unpacking->wheel.metadata = metadata_parse(arena, metadata.data);
    if (!pep440_parse(arena, entry->version, &version))
        return error_set(err, ERR_RECIPE, "the lock gives it the bad version '%s'", entry->version);
    return metadata_check_identity(&unpacking->wheel.metadata, entry->name, &version, err);
}

bool unpack_wheel(int fd, const struct lock_entry *entry, struct tree into, int64_t mtime,
                  struct arena *arena, struct unpacked_wheel *out, struct error *err)
{
    struct unpacking unpacking = { .arena = arena, .tree = into, .mtime = mtime };

    if (!write_members(&unpacking, fd, err) || !check_record(&unpacking, err) ||
        !read_descriptions(&unpacking, entry, err))
        return false;
    *out = unpacking.wheel;
    return true;
}
