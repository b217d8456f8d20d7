#include "format/tar.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>

#include "base/interrupt.h"
#include "base/text.h"
#include "format/libarchive.h"
#include "fs/path.h"

struct tar_writer {
    struct archive *archive;
    struct sink output;
    bool stopped; /* the sink failed, or the archive is being abandoned */
    struct error failure;
};

void tar_release(struct tar_writer **writer)
{
    if (*writer) {
        (*writer)->stopped = true;
        archive_write_free((*writer)->archive);
    }
    free(*writer);
    *writer = NULL;
}

static la_ssize_t write_out(struct archive *archive, void *context, const void *data, size_t size)
{
    struct tar_writer *writer = context;

    (void)archive;
    if (!writer->stopped && !sink_write(writer->output, data, size, &writer->failure))
        writer->stopped = true;
    return writer->stopped ? ARCHIVE_FATAL : (la_ssize_t)size;
}

static bool failed(const struct tar_writer *writer, struct error *err)
{
    if (writer->stopped) {
        *err = writer->failure;
        return false;
    }
    return error_set(err, ERR_SYSTEM, "write a tar archive: %s",
                     libarchive_message(writer->archive));
}

bool tar_begin(struct sink output, struct tar_writer **out, struct error *err)
{
    AUTO_TAR struct tar_writer *writer = memory_resize(NULL, sizeof *writer);

    *writer = (struct tar_writer){ .archive = archive_write_new(), .output = output };
    if (archive_write_set_format_pax_restricted(writer->archive) != ARCHIVE_OK ||
        archive_write_set_format_option(writer->archive, NULL, "xattrheader", "SCHILY") !=
            ARCHIVE_OK ||
        archive_write_set_bytes_per_block(writer->archive, 0) != ARCHIVE_OK ||
        archive_write_open(writer->archive, writer, NULL, write_out, NULL) != ARCHIVE_OK)
        return failed(writer, err);
    *out = writer;
    writer = NULL;
    return true;
}

static unsigned file_type(enum entry_type type)
{
    switch (type) {
    case ENTRY_DIR:
        return AE_IFDIR;
    case ENTRY_SYMLINK:
        return AE_IFLNK;
    case ENTRY_FIFO:
        return AE_IFIFO;
    case ENTRY_CHAR_DEVICE:
        return AE_IFCHR;
    case ENTRY_BLOCK_DEVICE:
        return AE_IFBLK;
    case ENTRY_FILE:
    case ENTRY_HARDLINK:
        break;
    }
    return AE_IFREG;
}

static bool write_header(struct tar_writer *writer, const struct entry *entry, uint64_t size,
                         struct error *err)
{
    locale_t earlier = libarchive_use_utf8();
    struct archive_entry *header = archive_entry_new2(writer->archive);

    archive_entry_copy_pathname(header, entry->path);
    archive_entry_set_filetype(header, file_type(entry->type));
    archive_entry_set_perm(header, entry->mode);
    archive_entry_set_uid(header, entry->uid);
    archive_entry_set_gid(header, entry->gid);
    archive_entry_set_mtime(header, entry->mtime, 0);
    archive_entry_set_size(header, entry->type == ENTRY_FILE ? (la_int64_t)size : 0);
    archive_entry_set_rdevmajor(header, entry->major);
    archive_entry_set_rdevminor(header, entry->minor);
    if (entry->type == ENTRY_SYMLINK)
        archive_entry_copy_symlink(header, entry->link);
    if (entry->type == ENTRY_HARDLINK)
        archive_entry_copy_hardlink(header, entry->link);
    VEC_EACH (xattr, entry->xattrs)
        archive_entry_xattr_add_entry(header, xattr->name, xattr->value.data, xattr->value.size);

    /* The warning is for a name that is not UTF-8, which is stored as it is. libarchive makes it
     * fatal if errno still holds an ENOMEM, which even a successful malloc can leave there. */
    errno = 0;
    int status = archive_write_header(writer->archive, header);
    archive_entry_free(header);
    uselocale(earlier);
    return (status >= ARCHIVE_WARN && !writer->stopped) || failed(writer, err);
}

static bool write_content(struct tar_writer *writer, const void *data, size_t size,
                          struct error *err)
{
    return size == 0 || archive_write_data(writer->archive, data, size) == (la_ssize_t)size ||
           failed(writer, err);
}

bool tar_add(struct tar_writer *writer, const struct entry *entry, struct span content,
             struct error *err)
{
    return write_header(writer, entry, content.size, err) &&
           (entry->type != ENTRY_FILE || write_content(writer, content.data, content.size, err));
}

bool tar_add_fd(struct tar_writer *writer, const struct entry *entry, int fd, struct error *err)
{
    char chunk[128 * 1024];

    if (!write_header(writer, entry, entry->size, err))
        return false;
    for (uint64_t left = entry->size; left;) {
        ssize_t got = read(fd, chunk, left < sizeof chunk ? left : sizeof chunk);

        if (got < 0 && errno == EISDIR)
            return error_set(err, ERR_INTEGRITY, "'%s' is not a regular file", entry->path);
        if (got < 0)
            return error_errno(err, "read '%s'", entry->path);
        if (got == 0)
            return error_set(err, ERR_INTEGRITY, "'%s' is shorter than it was", entry->path);
        if (!write_content(writer, chunk, (size_t)got, err))
            return false;
        left -= (uint64_t)got;
    }
    return true;
}

bool tar_finish(struct tar_writer *writer, struct error *err)
{
    return (archive_write_close(writer->archive) == ARCHIVE_OK && !writer->stopped) ||
           failed(writer, err);
}

/* Root file systems are conventionally archived as "./usr/bin". */
static const char *dotted(struct arena *arena, const char *path)
{
    return text_equal(path, ".") ? "./" : arena_printf(arena, "./%s", path);
}

/* The folder of the last file that was read, which is most often the next one's too. */
struct open_folder {
    const char *path;
    size_t length;
    int fd;
};

static void open_folder_release(struct open_folder *folder)
{
    fd_release(&folder->fd);
}

/* The entry says that it is a regular file. Should it have become a FIFO, reading does not wait. */
static bool open_content(struct tree tree, struct open_folder *folder, const char *path,
                         int *out_fd, struct error *err)
{
    const char *leaf = path_leaf(path);
    size_t length = (size_t)(leaf - path);

    if (folder->fd < 0 || folder->length != length || strncmp(folder->path, path, length) != 0) {
        open_folder_release(folder);
        *folder = (struct open_folder){ path, length, -1 };
        if (!tree_open_parent(tree, path, false, &folder->fd, &leaf, err))
            return false;
    }
    *out_fd = openat(folder->fd, leaf, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_NOCTTY | O_CLOEXEC);
    if (*out_fd < 0 && errno == ELOOP)
        return error_set(err, ERR_INTEGRITY, "'%s' is not a regular file", path);
    return *out_fd >= 0 || error_errno(err, "open '%s'", path);
}

static bool add_tree(struct tar_writer *writer, struct tree tree, struct entries entries,
                     struct error *err)
{
    CLEANUP(open_folder_release) struct open_folder folder = { .fd = -1 };

    VEC_EACH (entry, entries) {
        AUTO_ARENA struct arena *arena = arena_new();
        AUTO_FD int fd = -1;
        struct entry named = *entry;

        named.path = dotted(arena, entry->path);
        if (entry->type == ENTRY_HARDLINK)
            named.link = dotted(arena, entry->link);
        if (entry->type != ENTRY_FILE)
            named.size = 0;
        if (named.size && !open_content(tree, &folder, entry->path, &fd, err))
            return false;
        if (!interrupt_check(err) || !tar_add_fd(writer, &named, fd, err))
            return false;
    }
    return true;
}

bool tar_write_tree(struct tree tree, struct entries entries, struct sink output, struct error *err)
{
    AUTO_TAR struct tar_writer *writer = NULL;

    return tar_begin(output, &writer, err) && add_tree(writer, tree, entries, err) &&
           tar_finish(writer, err);
}

bool tar_write_members(struct tree tree, struct entries entries, struct sink output,
                       struct error *err)
{
    AUTO_TAR struct tar_writer *writer = NULL;

    return tar_begin(output, &writer, err) && add_tree(writer, tree, entries, err) &&
           (archive_write_finish_entry(writer->archive) == ARCHIVE_OK || failed(writer, err));
}
