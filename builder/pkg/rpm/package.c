#include "pkg/rpm/package.h"

#include <string.h>
#include <sys/stat.h>

#include "base/text.h"

enum { LEAD_SIZE = 96, LEAD_SIGNATURE_TYPE = 79, MAGIC_SIZE = 8, CPIO_MAGIC_SIZE = 6 };

static const char lead_magic[] = { '\xed', '\xab', '\xee', '\xdb' };
static const char header_magic[MAGIC_SIZE] = { '\x8e', '\xad', '\xe8', 1 };

static bool read_at(int fd, void *into, size_t size, uint64_t offset, struct error *err)
{
    ssize_t got = pread(fd, into, size, (off_t)offset);

    if (got < 0)
        return error_errno(err, "read");
    if ((size_t)got < size)
        return error_set(err, ERR_INTEGRITY, "the file is truncated: it ends inside its headers");
    return true;
}

/* Moves *offset past the header. Its magic number stays in memory, before the blob. */
static bool read_header(int fd, uint64_t *offset, struct arena *arena, struct rpm_header *out,
                        struct error *err)
{
    char start[MAGIC_SIZE + RPM_HEADER_COUNTS_SIZE];
    size_t size;

    if (!read_at(fd, start, sizeof start, *offset, err))
        return false;
    if (memcmp(start, header_magic, MAGIC_SIZE) != 0)
        return error_set(err, ERR_INTEGRITY, "the file is damaged: a header has no magic number");
    if (!rpm_header_measure(start + MAGIC_SIZE, &size, err))
        return false;

    char *bytes = arena_alloc(arena, MAGIC_SIZE + size);
    if (!read_at(fd, bytes, MAGIC_SIZE + size, *offset, err))
        return false;
    *offset += MAGIC_SIZE + size;
    return rpm_header_parse((struct span){ bytes + MAGIC_SIZE, size }, out, err);
}

bool rpm_package_read(int fd, struct arena *arena, struct rpm_package *out, struct error *err)
{
    struct rpm_package package = { 0 };
    char magic[sizeof lead_magic];
    uint64_t offset = LEAD_SIZE;
    struct stat status;

    if (fstat(fd, &status) < 0)
        return error_errno(err, "read");
    if (!read_at(fd, magic, sizeof magic, 0, err))
        return false;
    if (memcmp(magic, lead_magic, sizeof magic) != 0)
        return error_set(err, ERR_INTEGRITY, "the file is not an RPM package");
    if (!read_header(fd, &offset, arena, &package.signatures, err))
        return false;
    offset = (offset + 7) / 8 * 8;

    uint64_t expected = offset + rpm_header_number(&package.signatures, RPM_SIGNATURE_SIZE, 0);
    if (!read_header(fd, &offset, arena, &package.header, err))
        return false;
    package.signed_header = (struct span){ package.header.blob.data - MAGIC_SIZE,
                                           package.header.blob.size + MAGIC_SIZE };
    package.payload_offset = offset;
    package.size = (uint64_t)status.st_size;

    if (package.size < expected)
        return error_set(err, ERR_INTEGRITY, "the file is truncated: it has %ju of %ju bytes",
                         (uintmax_t)package.size, (uintmax_t)expected);

    package.name = rpm_header_text(&package.header, RPM_TAG_NAME);
    package.version = rpm_header_version(&package.header, arena);
    package.arch = rpm_header_text(&package.header, RPM_TAG_ARCH);
    if (!package.name || !package.arch)
        return error_set(err, ERR_INTEGRITY, "its header lacks a name or an architecture");
    *out = package;
    return true;
}

static const char *payload_format(const struct rpm_package *package)
{
    const char *format = rpm_header_text(&package->header, RPM_TAG_PAYLOAD_FORMAT);

    return format ? format : "cpio";
}

const char *rpm_package_payload_kind(const struct rpm_package *package, struct arena *arena)
{
    const char *compressor = rpm_header_text(&package->header, RPM_TAG_PAYLOAD_COMPRESSOR);

    if (!compressor)
        return payload_format(package);
    return arena_printf(arena, "%s compressed with %s", payload_format(package), compressor);
}

static bool open_at_payload(const struct rpm_package *package, int fd, enum reader_format format,
                            struct reader **out, struct error *err)
{
    if (lseek(fd, (off_t)package->payload_offset, SEEK_SET) < 0)
        return error_errno(err, "seek");
    return reader_open_fd(fd, format, out, err);
}

/* *out_stripped tells of rpm's own variant of cpio, which leaves names and sizes to the header. */
static bool identify_payload(const struct rpm_package *package, int fd, bool *out_stripped,
                             struct error *err)
{
    AUTO_ARENA struct arena *arena = arena_new();
    AUTO_READER struct reader *reader = NULL;
    const char *kind = rpm_package_payload_kind(package, arena);
    char magic[CPIO_MAGIC_SIZE + 1] = "";
    size_t size;

    if (!text_equal(payload_format(package), "cpio"))
        return error_set(err, ERR_INTEGRITY, "its payload is %s; only cpio can be installed", kind);
    if (!open_at_payload(package, fd, READER_STREAM, &reader, err) ||
        !reader_read(reader, magic, CPIO_MAGIC_SIZE, &size, err))
        return error_wrap(err, "its payload, %s, cannot be read", kind);
    *out_stripped = text_equal(magic, "07070X");
    if (!*out_stripped && !text_equal(magic, "070701") && !text_equal(magic, "070702"))
        return error_set(err, ERR_INTEGRITY,
                         "its payload, %s, cannot be read: it holds no cpio archive", kind);
    return true;
}

bool rpm_package_check_payload(const struct rpm_package *package, int fd, struct error *err)
{
    bool stripped;

    return identify_payload(package, fd, &stripped, err);
}

bool rpm_package_open_payload(const struct rpm_package *package, int fd, struct reader **out,
                              struct error *err)
{
    bool stripped;

    if (!identify_payload(package, fd, &stripped, err))
        return false;
    if (stripped)
        return error_set(err, ERR_INTEGRITY,
                         "its payload is stripped cpio (07070X), the format of RPM v6 and of "
                         "packages with files over 4 GiB\n"
                         "rpm and what it requires must be plain cpio: cloche unpacks them itself");
    return open_at_payload(package, fd, READER_CPIO, out, err);
}

void rpm_package_wrap(const struct rpm_header *header, struct buffer *out)
{
    static const char no_entries[RPM_HEADER_COUNTS_SIZE];
    char lead[LEAD_SIZE] = { [sizeof lead_magic] = 3, [LEAD_SIGNATURE_TYPE] = 5 };

    memcpy(lead, lead_magic, sizeof lead_magic);
    buffer_add(out, lead, sizeof lead);
    buffer_add(out, header_magic, MAGIC_SIZE);
    buffer_add(out, no_entries, sizeof no_entries);
    buffer_add(out, header_magic, MAGIC_SIZE);
    buffer_add(out, header->blob.data, header->blob.size);
}
