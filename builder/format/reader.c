#include "format/reader.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "base/interrupt.h"
#include "base/text.h"
#include "format/libarchive.h"
#include "fs/path.h"

enum { CHUNK = 128 * 1024 };

struct reader {
    struct archive *archive;
    struct reader *outer;
    bool is_zip, is_empty;
    uint64_t entries, bytes;
    char chunk[CHUNK]; /* what the outer archive last gave */
};

void reader_release(struct reader **reader)
{
    if (*reader)
        archive_read_free((*reader)->archive);
    free(*reader);
    *reader = NULL;
}

static bool malformed(const struct reader *reader, struct error *err)
{
    return error_set(err, ERR_INTEGRITY, "malformed archive: %s",
                     libarchive_message(reader->archive));
}

static struct reader *reader_new(enum reader_format format)
{
    struct reader *reader = memory_resize(NULL, sizeof *reader);
    struct archive *archive = archive_read_new();

    memset(reader, 0, offsetof(struct reader, chunk));
    reader->archive = archive;
    /* Named one by one: the whole set includes filters that start outside programs. */
    archive_read_support_filter_gzip(archive);
    archive_read_support_filter_xz(archive);
    archive_read_support_filter_lzma(archive);
    archive_read_support_filter_bzip2(archive);
    archive_read_support_filter_zstd(archive);
    archive_read_support_filter_lz4(archive);
    if (format == READER_STREAM) {
        archive_read_support_format_raw(archive);
        archive_read_support_format_empty(archive);
    }
    if (format == READER_TAR || format == READER_TAR_OR_ZIP)
        archive_read_support_format_tar(archive);
    if (format == READER_ZIP || format == READER_TAR_OR_ZIP)
        archive_read_support_format_zip(archive);
    if (format == READER_AR)
        archive_read_support_format_ar(archive);
    if (format == READER_CPIO)
        archive_read_support_format_cpio(archive);
    return reader;
}

static bool finish_open(struct reader **reader, int status, enum reader_format format,
                        struct reader **out, struct error *err)
{
    struct archive *archive = (*reader)->archive;

    if (status == ARCHIVE_OK && format == READER_STREAM) {
        struct archive_entry *header;

        status = archive_read_next_header(archive, &header);
        (*reader)->is_empty = status == ARCHIVE_EOF;
    }
    if (status < ARCHIVE_OK)
        return malformed(*reader, err);
    (*reader)->is_zip = format == READER_ZIP || format == READER_TAR_OR_ZIP;
    *out = *reader;
    *reader = NULL;
    return true;
}

bool reader_open_fd(int fd, enum reader_format format, struct reader **out, struct error *err)
{
    AUTO_READER struct reader *reader = reader_new(format);

    return finish_open(&reader, archive_read_open_fd(reader->archive, fd, CHUNK), format, out, err);
}

bool reader_open_memory(struct span data, enum reader_format format, struct reader **out,
                        struct error *err)
{
    AUTO_READER struct reader *reader = reader_new(format);
    int status = archive_read_open_memory(reader->archive, data.data, data.size);

    return finish_open(&reader, status, format, out, err);
}

static la_ssize_t read_outer(struct archive *archive, void *context, const void **out_data)
{
    struct reader *reader = context;
    la_ssize_t got = archive_read_data(reader->outer->archive, reader->chunk, CHUNK);

    if (got < 0)
        archive_set_error(archive, EIO, "%s", libarchive_message(reader->outer->archive));
    *out_data = reader->chunk;
    return got < 0 ? ARCHIVE_FATAL : got;
}

bool reader_open_member(struct reader *outer, enum reader_format format, struct reader **out,
                        struct error *err)
{
    AUTO_READER struct reader *reader = reader_new(format);

    reader->outer = outer;
    int status = archive_read_open(reader->archive, reader, NULL, read_outer, NULL);
    return finish_open(&reader, status, format, out, err);
}

static bool read_type(struct archive_entry *header, struct arena *arena, struct entry *entry,
                      struct error *err)
{
    static const struct {
        unsigned file_type;
        enum entry_type type;
    } types[] = {
        { AE_IFREG, ENTRY_FILE }, { AE_IFDIR, ENTRY_DIR },         { AE_IFLNK, ENTRY_SYMLINK },
        { AE_IFIFO, ENTRY_FIFO }, { AE_IFCHR, ENTRY_CHAR_DEVICE }, { AE_IFBLK, ENTRY_BLOCK_DEVICE },
    };

    if (archive_entry_hardlink(header)) {
        entry->type = ENTRY_HARDLINK;
        return path_clean_member(arena, archive_entry_hardlink(header), &entry->link, err) ||
               error_wrap(err, "the hard link '%s'", entry->path);
    }
    for (size_t i = 0; i < COUNT_OF(types); i++)
        if (types[i].file_type == archive_entry_filetype(header))
            entry->type = types[i].type;
    if (!entry->type)
        return error_set(err, ERR_INTEGRITY, "'%s' is of an unknown type", entry->path);
    if (entry->type == ENTRY_SYMLINK) {
        entry->link = arena_strdup(arena, archive_entry_symlink(header));
        if (!entry->link || !*entry->link)
            return error_set(err, ERR_INTEGRITY, "the link '%s' has no target", entry->path);
    }
    if (entry->type != ENTRY_FILE)
        entry->size = 0;
    return true;
}

static void read_xattrs(struct archive_entry *header, struct arena *arena, struct xattrs *out)
{
    const char *name;
    const void *value;
    size_t size;

    archive_entry_xattr_reset(header);
    while (archive_entry_xattr_next(header, &name, &value, &size) == ARCHIVE_OK)
        VEC_PUSH(arena, out,
                 { arena_strdup(arena, name), { arena_copy(arena, value, size), size } });
}

static int next_header(struct reader *reader, struct archive_entry **out_header)
{
    /* A tar's names are wanted as the bytes that they are, which the C locale gives, with a
     * warning. A zip's would be lost there. */
    locale_t earlier = reader->is_zip ? libarchive_use_utf8() : uselocale((locale_t)0);

    errno = 0; /* libarchive takes an earlier ENOMEM for the reason of that warning */
    int status = archive_read_next_header(reader->archive, out_header);
    if (status == ARCHIVE_OK || status == ARCHIVE_WARN)
        (void)archive_entry_pathname(*out_header);
    uselocale(earlier);
    if (status == ARCHIVE_WARN && strstr(libarchive_message(reader->archive), "converted"))
        return ARCHIVE_OK;
    return status;
}

bool reader_next(struct reader *reader, struct arena *arena, struct entry *out, bool *out_found,
                 struct error *err)
{
    struct archive_entry *header;
    int status = next_header(reader, &header);

    if (status == ARCHIVE_EOF) {
        *out_found = false;
        return true;
    }
    if (status != ARCHIVE_OK)
        return malformed(reader, err);
    if (++reader->entries > READER_MOST_ENTRIES)
        return error_set(err, ERR_INTEGRITY, "the archive has more than %d members",
                         READER_MOST_ENTRIES);

    struct entry entry = {
        .mode = archive_entry_perm(header) & 07777,
        .uid = (uint32_t)archive_entry_uid(header),
        .gid = (uint32_t)archive_entry_gid(header),
        .user = arena_strdup(arena, archive_entry_uname(header)),
        .group = arena_strdup(arena, archive_entry_gname(header)),
        .mtime = archive_entry_mtime(header),
        .size = (uint64_t)archive_entry_size(header),
        .major = (uint32_t)archive_entry_rdevmajor(header),
        .minor = (uint32_t)archive_entry_rdevminor(header),
    };
    /* An ar archive holds only files, and may not say so. */
    if ((archive_format(reader->archive) & ARCHIVE_FORMAT_BASE_MASK) == ARCHIVE_FORMAT_AR)
        archive_entry_set_filetype(header, AE_IFREG);
    if (!interrupt_check(err) ||
        !path_clean_member(arena, archive_entry_pathname(header), &entry.path, err) ||
        !read_type(header, arena, &entry, err))
        return false;
    if (entry.size > READER_MOST_BYTES)
        return error_set(err, ERR_INTEGRITY, "'%s' is larger than the limit of %s", entry.path,
                         text_size(arena, READER_MOST_BYTES));
    read_xattrs(header, arena, &entry.xattrs);
    *out = entry;
    *out_found = true;
    return true;
}

bool reader_read(struct reader *reader, void *buffer, size_t capacity, size_t *out_size,
                 struct error *err)
{
    la_ssize_t got = reader->is_empty ? 0 : archive_read_data(reader->archive, buffer, capacity);

    if (got < 0)
        return malformed(reader, err);
    reader->bytes += (uint64_t)got;
    if (reader->bytes > READER_MOST_BYTES)
        return error_set(err, ERR_INTEGRITY, "the archive unpacks to more than %llu GiB",
                         (unsigned long long)(READER_MOST_BYTES / GIB));
    *out_size = (size_t)got;
    return interrupt_check(err);
}

bool reader_copy(struct reader *reader, struct sink sink, struct error *err)
{
    char chunk[CHUNK];
    size_t size;

    while (reader_read(reader, chunk, sizeof chunk, &size, err)) {
        if (size == 0)
            return true;
        if (!sink_write(sink, chunk, size, err))
            return false;
    }
    return false;
}

bool reader_read_all(struct reader *reader, uint64_t limit, struct arena *arena, struct span *out,
                     struct error *err)
{
    AUTO_BUFFER struct buffer all = { 0 };
    size_t size;

    do {
        if (!reader_read(reader, buffer_reserve(&all, CHUNK), CHUNK, &size, err))
            return false;
        buffer_truncate(&all, all.size + size);
        if (all.size > limit)
            return error_set(err, ERR_INTEGRITY, "larger than the limit of %s when unpacked",
                             text_size(arena, limit));
    } while (size);
    *out = (struct span){ buffer_copy(&all, arena), all.size };
    return true;
}
