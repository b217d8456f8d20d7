/* Archives that no honest writer makes, so their headers are spelled out here. */
#include "support/testing.h"

#include <stdio.h>
#include <string.h>

#include "format/extract.h"

enum { BLOCK = 512, CHECKSUM_AT = 148, TYPE_AT = 156, LINK_AT = 157, MAGIC_AT = 257 };

struct member {
    char type; /* ustar's flag */
    const char *name, *link, *data;
    const char *pax; /* one "key=value" */
};

static void pad(struct buffer *archive, size_t multiple)
{
    while (archive->size % multiple)
        buffer_add_char(archive, '\0');
}

static void add_blocks(struct buffer *tar, struct member member)
{
    const char *data = member.data ? member.data : "";
    char header[BLOCK] = { 0 };
    unsigned sum = 0;

    snprintf(header, 100, "%s", member.name);
    snprintf(header + 100, 57, "0000777 0000000 0000000 %011o 00000000007         ",
             (unsigned)strlen(data));
    header[TYPE_AT] = member.type;
    snprintf(header + LINK_AT, 100, "%s", member.link ? member.link : "");
    snprintf(header + MAGIC_AT, 9, "ustar%c00", 0);
    for (size_t i = 0; i < BLOCK; i++)
        sum += (unsigned char)header[i];
    snprintf(header + CHECKSUM_AT, 7, "%06o", sum & 0777777);
    buffer_add(tar, header, BLOCK);
    buffer_add_text(tar, data);
    pad(tar, BLOCK);
}

static bool extract(const struct scratch *scratch, struct span archive, enum reader_format format,
                    struct error *err)
{
    AUTO_READER struct reader *reader = NULL;
    struct extraction extraction = { .tree = scratch->root, .owners = owners_new(scratch->arena) };

    return reader_open_memory(archive, format, &reader, err) &&
           extract_all(reader, &extraction, err);
}

static bool extract_tar(const struct scratch *scratch, const struct member *members,
                        struct error *err)
{
    AUTO_BUFFER struct buffer tar = { 0 };

    for (; members->type; members++) {
        if (members->pax) {
            const char *record =
                arena_printf(scratch->arena, "%05zu %s\n", strlen(members->pax) + 7, members->pax);

            add_blocks(&tar, (struct member){ 'x', "pax", .data = record });
        }
        add_blocks(&tar, *members);
    }
    buffer_add(&tar, (char[2 * BLOCK]){ 0 }, 2 * BLOCK);
    return extract(scratch, buffer_span(&tar), READER_TAR, err);
}
#define EXTRACT(...) extract_tar(scratch, (struct member[]){ __VA_ARGS__, { 0 } }, &err)

static const char *content_of(const struct scratch *scratch, const char *path)
{
    struct span content;
    struct error err;

    ASSERT_OK(tree_read(scratch->root, path, KIB, scratch->arena, &content, NULL, &err));
    return content.data;
}

static void an_empty_name_is_refused(void **state)
{
    struct scratch *scratch = *state;
    struct error err;

    ASSERT_OK(EXTRACT({ '0', "name", .data = "text" }));
    ASSERT_FAILS(EXTRACT({ '0', "", .data = "text" }), ERR_INTEGRITY, "name");
}

static void only_a_folder_can_stand_for_the_root(void **state)
{
    struct scratch *scratch = *state;
    struct error err;

    ASSERT_OK(EXTRACT({ '5', "./", .link = NULL }, { '0', "kept", .data = "text" }));
    ASSERT_FAILS(EXTRACT({ '2', ".", .link = "../outside" }), ERR_INTEGRITY, "'.'");
    ASSERT_FAILS(EXTRACT({ '1', ".", .link = "kept" }), ERR_INTEGRITY, "'.'");
    assert_string_equal(content_of(scratch, "kept"), "text");
    assert_outside_untouched(scratch);
}

/* Only in a pax archive may a hard link have data. */
static void a_hard_link_with_data_overwrites_nothing(void **state)
{
    struct scratch *scratch = *state;
    struct error err;

    ASSERT_OK(
        EXTRACT({ '0', "file", .data = "text" }, { '2', "door", .link = "../outside/canary" }));
    ASSERT_FAILS(EXTRACT({ '1', "twin", "file", "dead", "uid=0" }), ERR_INTEGRITY,
                 "would overwrite 'file'");
    ASSERT_FAILS(EXTRACT({ '1', "twin", "door", "dead", "uid=0" }), ERR_INTEGRITY,
                 "would overwrite 'door'");
    assert_string_equal(content_of(scratch, "file"), "text");
    assert_outside_untouched(scratch);
}

/* Every member has the same inode. */
static void add_cpio(struct buffer *cpio, const char *name, unsigned links, const char *data)
{
    buffer_printf(cpio, "070701%08x%08x%016x%08x%08x%08zx%032x%08zx%08x", 1, S_IFREG | 0444, 0,
                  links, 0, strlen(data), 0, strlen(name) + 1, 0);
    buffer_add(cpio, name, strlen(name) + 1);
    pad(cpio, 4);
    buffer_add_text(cpio, data);
    pad(cpio, 4);
}

static void cpio_gives_the_data_of_linked_files_with_their_last_name(void **state)
{
    struct scratch *scratch = *state;
    AUTO_BUFFER struct buffer cpio = { 0 };
    struct error err;

    add_cpio(&cpio, "./first", 2, "");
    add_cpio(&cpio, "./last", 2, "text");
    add_cpio(&cpio, "TRAILER!!!", 1, "");
    ASSERT_OK(extract(scratch, buffer_span(&cpio), READER_CPIO, &err));
    assert_string_equal(content_of(scratch, "first"), "text");
    assert_string_equal(content_of(scratch, "last"), "text");
}

static void a_links_mode_time_and_acl_do_not_reach_its_target(void **state)
{
    struct scratch *scratch = *state;
    struct error err;

    ASSERT_OK(EXTRACT({ '2', "door", .link = "../outside/canary",
                        .pax = "SCHILY.acl.access=user::rwx,group::rwx,other::rwx" },
                      { '1', "twin", .link = "door" }));
    assert_string_equal(tree_read_link(scratch->root, "twin", scratch->arena), "../outside/canary");
    assert_outside_untouched(scratch);
}

static void a_link_at_the_end_of_a_very_long_path_leads_nowhere_outside(void **state)
{
    struct scratch *scratch = *state;
    struct arena *arena = scratch->arena;
    const char *deep = "d";
    struct error err;

    while (strlen(deep) < 3800)
        deep = arena_printf(arena, "%s/%0200d", deep, 0);
    /* Through the first link, the whole path is twice as long as the kernel takes at once. */
    ASSERT_OK(EXTRACT({ '5', "x", .pax = arena_printf(arena, "path=%s", deep) },
                      { '2', "short", "x", .pax = arena_printf(arena, "linkpath=%s", deep) },
                      { '2', "x", scratch->outside_path,
                        .pax = arena_printf(arena, "path=short/%s/door", deep) }));
    ASSERT_FAILS(EXTRACT({ '0', "x", .data = "dead",
                           .pax = arena_printf(arena, "path=short/%s/door/canary", deep) }),
                 ERR_INTEGRITY, "Not a directory");
    assert_outside_untouched(scratch);
}

static void the_last_member_of_a_name_wins_and_spares_the_earlier_ones_links(void **state)
{
    struct scratch *scratch = *state;
    struct error err;

    ASSERT_OK(EXTRACT({ '0', "name", .data = "first" }, { '1', "twin", .link = "name" },
                      { '0', "name", .data = "second" }, { '6', "name", .link = NULL },
                      { '0', "./name", .data = "last" }));
    assert_string_equal(content_of(scratch, "name"), "last");
    assert_string_equal(content_of(scratch, "twin"), "first");
}

static void a_member_that_claims_a_terabyte_is_refused_unread(void **state)
{
    struct scratch *scratch = *state;
    struct error err;

    ASSERT_FAILS(EXTRACT({ '0', "bomb", .pax = "size=1000000000000" }), ERR_INTEGRITY,
                 "'bomb' is larger than the limit");
    ASSERT_FAILS(EXTRACT({ '0', "bomb", .pax = "GNU.sparse.size=1000000000000" }), ERR_INTEGRITY,
                 "'bomb' is larger than the limit");
    assert_false(tree_exists(scratch->root, "bomb"));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SCRATCH_TEST(an_empty_name_is_refused),
        SCRATCH_TEST(only_a_folder_can_stand_for_the_root),
        SCRATCH_TEST(a_hard_link_with_data_overwrites_nothing),
        SCRATCH_TEST(cpio_gives_the_data_of_linked_files_with_their_last_name),
        SCRATCH_TEST(a_links_mode_time_and_acl_do_not_reach_its_target),
        SCRATCH_TEST(a_link_at_the_end_of_a_very_long_path_leads_nowhere_outside),
        SCRATCH_TEST(the_last_member_of_a_name_wins_and_spares_the_earlier_ones_links),
        SCRATCH_TEST(a_member_that_claims_a_terabyte_is_refused_unread),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
