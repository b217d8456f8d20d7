/* Archives that try to leave the root, each beside the harmless archive that it resembles. */
#include "support/testing.h"

#include <errno.h>

#include "format/extract.h"
#include "format/tar.h"
#include "fs/file.h"
#include "fs/manifest.h"
#include "fs/path.h"

#define FILE_AT(name)                                                                              \
    {                                                                                              \
        .path = (name), .type = ENTRY_FILE, .mode = 0644                                           \
    }
#define DIR_AT(name, bits)                                                                         \
    {                                                                                              \
        .path = (name), .type = ENTRY_DIR, .mode = (bits)                                          \
    }
#define SYMLINK(name, target)                                                                      \
    {                                                                                              \
        .path = (name), .type = ENTRY_SYMLINK, .link = (target)                                    \
    }
#define HARDLINK(name, target)                                                                     \
    {                                                                                              \
        .path = (name), .type = ENTRY_HARDLINK, .link = (target)                                   \
    }
#define ARCHIVE(scratch, ...) make_tar((scratch), (struct entry[]){ __VA_ARGS__, { 0 } })

static struct span make_tar(const struct scratch *scratch, const struct entry *entries)
{
    AUTO_BUFFER struct buffer bytes = { 0 };
    AUTO_TAR struct tar_writer *writer = NULL;
    struct error err;

    ASSERT_OK(tar_begin(sink_to_buffer(&bytes), &writer, &err));
    for (; entries->path; entries++)
        ASSERT_OK(tar_add(writer, entries, span_of("payload"), &err));
    ASSERT_OK(tar_finish(writer, &err));
    return (struct span){ buffer_copy(&bytes, scratch->arena), bytes.size };
}

static bool extract_with(const struct scratch *scratch, struct span tar, struct owners *owners,
                         struct error *err)
{
    AUTO_READER struct reader *reader = NULL;
    struct extraction extraction = { .tree = scratch->root,
                                     .owners = owners,
                                     .keep_dir_links = true };

    return reader_open_memory(tar, READER_TAR, &reader, err) &&
           extract_all(reader, &extraction, err);
}

static bool extract(const struct scratch *scratch, struct span tar, struct error *err)
{
    return extract_with(scratch, tar, NULL, err);
}

static void assert_payload_at(const struct scratch *scratch, const char *path)
{
    struct span content;
    struct error err;

    ASSERT_OK(file_read(path_join(scratch->arena, scratch->root_path, path), KIB, scratch->arena,
                        &content, NULL, &err));
    assert_string_equal(content.data, "payload");
}

static void bad_names_are_refused(void **state)
{
    struct scratch *scratch = *state;
    const struct pair cases[] = {
        { "../outside/canary", "leads outside the root" },
        { "a/../../outside/new", "leads outside the root" },
        { "a\033[2Jb", "control character" },
        { "a\nb", "control character" },
        { arena_printf(scratch->arena, "%05000d", 0), "too long" },
    };
    struct error err;

    for (size_t i = 0; i < COUNT_OF(cases); i++)
        ASSERT_FAILS(extract(scratch, ARCHIVE(scratch, FILE_AT(cases[i].key)), &err), ERR_INTEGRITY,
                     cases[i].value);
    assert_outside_untouched(scratch);
}

static void an_absolute_name_lands_inside(void **state)
{
    struct scratch *scratch = *state;
    const char *name = path_join(scratch->arena, scratch->outside_path, "canary");
    struct error err;

    ASSERT_OK(extract(scratch, ARCHIVE(scratch, FILE_AT(name)), &err));
    assert_payload_at(scratch, name + 1);
    assert_outside_untouched(scratch);
}

static void a_link_from_one_archive_cannot_lead_the_next_outside(void **state)
{
    struct scratch *scratch = *state;
    const char *targets[] = { "../outside", scratch->outside_path };
    struct error err;

    for (size_t i = 0; i < COUNT_OF(targets); i++) {
        ASSERT_OK(extract(scratch, ARCHIVE(scratch, SYMLINK("door", targets[i])), &err));
        ASSERT_FAILS(extract(scratch, ARCHIVE(scratch, FILE_AT("door/canary")), &err),
                     ERR_INTEGRITY, "Not a directory");
        assert_outside_untouched(scratch);
    }
}

static void a_file_goes_through_a_link_that_stays_inside(void **state)
{
    struct scratch *scratch = *state;
    struct span tar = ARCHIVE(scratch, DIR_AT("usr/lib", 0755), SYMLINK("lib", "/usr/lib"),
                              DIR_AT("lib", 0755), FILE_AT("lib/libc.so"));
    struct error err;

    ASSERT_OK(extract(scratch, tar, &err));
    assert_payload_at(scratch, "usr/lib/libc.so");
}

static void a_file_replaces_a_link_and_is_not_written_through_it(void **state)
{
    struct scratch *scratch = *state;
    struct span tar = ARCHIVE(scratch, SYMLINK("note", "../outside/canary"), FILE_AT("note"));
    struct error err;

    ASSERT_OK(extract(scratch, tar, &err));
    assert_payload_at(scratch, "note");
    assert_outside_untouched(scratch);
}

static void a_hard_link_cannot_reach_outside(void **state)
{
    struct scratch *scratch = *state;
    struct span through_link =
        ARCHIVE(scratch, SYMLINK("door", scratch->outside_path), HARDLINK("twin", "door/canary"));
    struct error err;

    ASSERT_FAILS(extract(scratch, ARCHIVE(scratch, HARDLINK("twin", "../outside/canary")), &err),
                 ERR_INTEGRITY, "leads outside the root");
    ASSERT_FAILS(extract(scratch, through_link, &err), ERR_INTEGRITY, "no file here");
    ASSERT_OK(extract(scratch, ARCHIVE(scratch, FILE_AT("one"), HARDLINK("twin", "one")), &err));
    assert_payload_at(scratch, "twin");
    assert_outside_untouched(scratch);
}

static void a_folders_mode_does_not_follow_the_link_that_replaced_it(void **state)
{
    struct scratch *scratch = *state;
    struct span tar = ARCHIVE(scratch, DIR_AT("door", 0), SYMLINK("door", scratch->outside_path));
    struct error err;

    ASSERT_OK(extract_with(scratch, tar, owners_new(scratch->arena), &err));
    assert_outside_untouched(scratch);
}

static void a_loop_of_links_is_an_error(void **state)
{
    struct scratch *scratch = *state;
    struct span tar = ARCHIVE(scratch, SYMLINK("a", "b"), SYMLINK("b", "a"), FILE_AT("a/file"));
    struct error err;

    ASSERT_FAILS(extract(scratch, tar, &err), ERR_INTEGRITY, "Too many levels");
}

static void a_cut_archive_is_malformed(void **state)
{
    struct scratch *scratch = *state;
    struct span tar = ARCHIVE(scratch, FILE_AT("file"));
    struct error err;

    tar.size = 515;
    ASSERT_FAILS(extract(scratch, tar, &err), ERR_INTEGRITY, "malformed archive");
}

static void an_archive_survives_the_disk_and_the_manifest(void **state)
{
    struct scratch *scratch = *state;
    struct xattr capability = { "security.capability", { "\1\0 =%\n", 6 } };
    const char *long_name = arena_printf(scratch->arena, "./z%0200d", 0);
    struct span tar =
        ARCHIVE(scratch, DIR_AT("./", 0555), DIR_AT("./closed", 0),
                { .path = "./closed/null",
                  .type = ENTRY_CHAR_DEVICE,
                  .mode = 0666,
                  .major = 1,
                  .minor = 3 },
                { .path = "./closed/shadow", .type = ENTRY_FILE, .gid = 42, .mtime = 99 },
                { .path = "./link", .type = ENTRY_SYMLINK, .mode = 0777, .link = "a b" },
                { .path = "./ping",
                  .type = ENTRY_FILE,
                  .mode = 04755,
                  .uid = 3000000,
                  .xattrs = { &capability, 1, 0 } },
                { .path = "./pong",
                  .type = ENTRY_HARDLINK,
                  .mode = 04755,
                  .uid = 3000000,
                  .link = "./ping" },
                { .path = "./queue", .type = ENTRY_FIFO, .mode = 0600 }, FILE_AT(long_name),
                FILE_AT("./\xc3\xa9t\xc3\xa9"), FILE_AT("./\xff"));
    struct owners *owners = owners_new(scratch->arena);
    AUTO_BUFFER struct buffer manifest = { 0 }, again = { 0 };
    struct entries sealed, parsed;
    struct stat ping;
    struct error err;

    ASSERT_OK(extract_with(scratch, tar, owners, &err));
    ASSERT_OK(manifest_seal(scratch->root, owners, 100, scratch->arena, &sealed, &err));
    manifest_format(sealed, &manifest);
    ASSERT_OK(manifest_parse(manifest.data, scratch->arena, &parsed, &err));
    ASSERT_OK(tar_write_tree(scratch->root, parsed, sink_to_buffer(&again), &err));
    assert_int_equal(again.size, tar.size);
    assert_memory_equal(again.data, tar.data, tar.size);
    REQUIRE(tree_stat(scratch->root, "ping", &ping));
    assert_int_equal(ping.st_mode & 07777, 0755);
}

static void a_very_deep_closed_tree_can_be_removed(void **state)
{
    struct scratch *scratch = *state;
    AUTO_BUFFER struct buffer path = { 0 };
    struct error err;

    for (int depth = 0; depth < 700; depth++)
        buffer_add_text(&path, "d/");
    ASSERT_OK(tree_symlink(scratch->root, arena_printf(scratch->arena, "%sdoor", path.data),
                           scratch->outside_path, &err));
    REQUIRE(chmod(path_join(scratch->arena, scratch->root_path, "d/d"), 0) == 0);
    ASSERT_OK(tree_remove(scratch->root, "d", &err));
    assert_false(tree_exists(scratch->root, "d"));
    assert_outside_untouched(scratch);
}

static void an_earlier_errno_does_not_fail_a_name_that_is_not_utf8(void **state)
{
    const struct scratch *scratch = *state;
    struct entry entry = { .path = "caf\xe9", .type = ENTRY_FILE }, found;
    AUTO_BUFFER struct buffer tar = { 0 };
    AUTO_TAR struct tar_writer *writer = NULL;
    AUTO_READER struct reader *reader = NULL;
    struct error err;
    bool more;

    ASSERT_OK(tar_begin(sink_to_buffer(&tar), &writer, &err));
    errno = ENOMEM;
    ASSERT_OK(tar_add(writer, &entry, span_of(""), &err));
    ASSERT_OK(tar_finish(writer, &err));

    ASSERT_OK(reader_open_memory((struct span){ tar.data, tar.size }, READER_TAR, &reader, &err));
    errno = ENOMEM;
    ASSERT_OK(reader_next(reader, scratch->arena, &found, &more, &err));
    assert_string_equal(found.path, entry.path);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SCRATCH_TEST(bad_names_are_refused),
        SCRATCH_TEST(an_absolute_name_lands_inside),
        SCRATCH_TEST(a_link_from_one_archive_cannot_lead_the_next_outside),
        SCRATCH_TEST(a_file_goes_through_a_link_that_stays_inside),
        SCRATCH_TEST(a_file_replaces_a_link_and_is_not_written_through_it),
        SCRATCH_TEST(a_hard_link_cannot_reach_outside),
        SCRATCH_TEST(a_folders_mode_does_not_follow_the_link_that_replaced_it),
        SCRATCH_TEST(a_loop_of_links_is_an_error),
        SCRATCH_TEST(a_cut_archive_is_malformed),
        SCRATCH_TEST(an_archive_survives_the_disk_and_the_manifest),
        SCRATCH_TEST(a_very_deep_closed_tree_can_be_removed),
        SCRATCH_TEST(an_earlier_errno_does_not_fail_a_name_that_is_not_utf8),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
