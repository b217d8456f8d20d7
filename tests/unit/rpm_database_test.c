/* Berkeley DB's own db_load writes the files here, and its db_verify and db_dump judge them. */
#include <endian.h>
#include <string.h>

#include "base/process.h"
#include "fs/rewrite.h"
#include "image/shadow.h"
#include "pkg/rpm/database.h"
#include "support/testing.h"

#define PACKAGES "var/lib/rpm/Packages"
#define INDEX "var/lib/rpm/Name"

enum { PACKAGE_COUNT = 300, EPOCH = 1500000000 };

static const char *run(const struct scratch *scratch, const char *program, struct strings arguments,
                       struct span input)
{
    struct process_spec spec = { .directory = scratch->root_path, .input = input };
    const char *path = process_find(scratch->arena, program);
    struct process_result result;
    struct error err;

    REQUIRE(path);
    strings_add(scratch->arena, &spec.argv, path);
    strings_extend(scratch->arena, &spec.argv, arguments);
    ASSERT_OK(process_run(&spec, scratch->arena, &result, &err));
    assert_string_equal(result.errors, "");
    assert_int_equal(result.status, 0);
    return result.output.data;
}

/* In db_load's hex form. The padding makes some values too long for a page. */
static void add_record(struct buffer *dump, unsigned number, uint32_t time)
{
    unsigned padding = number % 3 * 3000;

    buffer_printf(dump, " %08x\n %08x%08x", htobe32(number), 3, 12 + padding);
    buffer_printf(dump, "%08x%08x%08x%08x", RPM_TAG_NAME, 6, 8, 1);
    buffer_printf(dump, "%08x%08x%08x%08x", RPM_TAG_INSTALL_TIME, 4, 0, 1);
    buffer_printf(dump, "%08x%08x%08x%08x", RPM_TAG_TRANSACTION_ID, 4, 4, 1);
    buffer_printf(dump, "%08x%08x706b6700", time, time);
    for (unsigned i = 0; i < padding; i++)
        buffer_add_text(dump, "5a");
    buffer_add_char(dump, '\n');
}

static void write_table(const struct scratch *scratch, const char *path, const char *type,
                        uint32_t time)
{
    AUTO_BUFFER struct buffer dump = { 0 };
    struct error err;

    buffer_printf(&dump, "VERSION=3\nformat=bytevalue\ntype=%s\ndb_pagesize=4096\nHEADER=END\n",
                  type);
    for (unsigned number = 1; number <= PACKAGE_COUNT; number++)
        add_record(&dump, number, time);
    buffer_add_text(&dump, "DATA=END\n");
    ASSERT_OK(tree_make_dirs(scratch->root, "var/lib/rpm", &err));
    ASSERT_OK(tree_remove(scratch->root, path, &err));
    run(scratch, "db_load", STRINGS(path), buffer_span(&dump));
}

static struct span content_of(const struct scratch *scratch, const char *path)
{
    struct span content;
    struct error err;

    ASSERT_OK(rewrite_load(scratch->root, path, 64 * MIB, scratch->arena, &content, &err));
    return content;
}

static void installs_at_two_times_give_one_valid_file(void **state)
{
    const struct scratch *scratch = *state;
    struct span results[2];
    struct error err;
    bool changed;

    write_table(scratch, PACKAGES, "hash", EPOCH);
    const char *expected = run(scratch, "db_dump", STRINGS(PACKAGES), span_of(""));
    for (uint32_t i = 0; i < COUNT_OF(results); i++) {
        write_table(scratch, PACKAGES, "hash", EPOCH + 1000 * (i + 1));
        ASSERT_OK(tree_write(scratch->root, "var/lib/rpm/__db.001", span_of("x"), 0644, &err));
        ASSERT_OK(rpm_database_set_times(scratch->root, EPOCH, &changed, &err));
        ASSERT_OK(rpm_database_scrub(scratch->root, EPOCH, &err));
        assert_true(changed);
        assert_false(tree_exists(scratch->root, "var/lib/rpm/__db.001"));
        results[i] = content_of(scratch, PACKAGES);
    }
    assert_int_equal(results[0].size, results[1].size);
    assert_true(memcmp(results[0].data, results[1].data, results[0].size) == 0);
    run(scratch, "db_verify", STRINGS("-q", PACKAGES), span_of(""));
    assert_true(strcmp(run(scratch, "db_dump", STRINGS(PACKAGES), span_of("")), expected) == 0);

    struct rpm_headers headers;
    ASSERT_OK(rpm_database_read(scratch->root, scratch->arena, &headers, &err));
    assert_int_equal(headers.count, PACKAGE_COUNT);
    ASSERT_OK(rpm_database_set_times(scratch->root, EPOCH, &changed, &err));
    assert_false(changed);
}

static void scrubbing_an_index_keeps_its_records(void **state)
{
    const struct scratch *scratch = *state;
    struct error err;

    write_table(scratch, PACKAGES, "hash", EPOCH);
    write_table(scratch, INDEX, "btree", EPOCH);
    const char *expected = run(scratch, "db_dump", STRINGS(INDEX), span_of(""));
    ASSERT_OK(rpm_database_scrub(scratch->root, EPOCH, &err));
    struct span first = content_of(scratch, INDEX);
    run(scratch, "db_verify", STRINGS("-q", INDEX), span_of(""));
    assert_true(strcmp(run(scratch, "db_dump", STRINGS(INDEX), span_of("")), expected) == 0);

    write_table(scratch, INDEX, "btree", EPOCH);
    ASSERT_OK(rpm_database_scrub(scratch->root, EPOCH, &err));
    assert_true(memcmp(first.data, content_of(scratch, INDEX).data, first.size) == 0);
}

static void a_loop_of_overflow_pages_is_refused(void **state)
{
    enum { PAGE = 4096, NEXT = 16, LENGTH = 22, TYPE = 25, OVERFLOW = 7 };
    const struct scratch *scratch = *state;
    struct rpm_headers headers;
    struct error err;

    write_table(scratch, PACKAGES, "hash", EPOCH);
    struct span content = content_of(scratch, PACKAGES);
    for (uint32_t number = 1; number < content.size / PAGE; number++) {
        char *page = (char *)content.data + (size_t)number * PAGE;
        uint32_t itself = htole32(number);

        if (page[TYPE] == OVERFLOW) {
            memcpy(page + NEXT, &itself, sizeof itself);
            memset(page + LENGTH, 0, 2);
        }
    }
    ASSERT_OK(rewrite_save(scratch->root, PACKAGES, content, &err));
    ASSERT_FAILS(rpm_database_read(scratch->root, scratch->arena, &headers, &err), ERR_INTEGRITY,
                 "is damaged");
}

static void what_is_no_whole_sqlite_database_is_refused(void **state)
{
    const struct scratch *scratch = *state;
    struct rpm_headers headers;
    struct error err;

    ASSERT_OK(tree_write(scratch->root, "var/lib/rpm/rpmdb.sqlite", span_of("x"), 0644, &err));
    ASSERT_FAILS(rpm_database_read(scratch->root, scratch->arena, &headers, &err), ERR_INTEGRITY,
                 "not an sqlite database");
    ASSERT_OK(tree_write(scratch->root, "var/lib/rpm/rpmdb.sqlite-wal", span_of("x"), 0644, &err));
    ASSERT_FAILS(rpm_database_read(scratch->root, scratch->arena, &headers, &err), ERR_INTEGRITY,
                 "write-ahead log");
}

static void password_dates_are_clamped_in_an_unreadable_shadow_file(void **state)
{
    const struct scratch *scratch = *state;
    struct stat status;
    struct error err;

    ASSERT_OK(tree_write(scratch->root, "etc/shadow",
                         span_of("root:*:17000:0:9:7:::\ndbus:!!:20000::::::\nx:!:::\n"), 0, &err));
    ASSERT_OK(shadow_clamp(scratch->root, EPOCH, &err));
    assert_string_equal(content_of(scratch, "etc/shadow").data,
                        "root:*:17000:0:9:7:::\ndbus:!!:17361::::::\nx:!:::\n");
    REQUIRE(tree_stat(scratch->root, "etc/shadow", &status));
    assert_int_equal(status.st_mode & 07777, 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SCRATCH_TEST(installs_at_two_times_give_one_valid_file),
        SCRATCH_TEST(scrubbing_an_index_keeps_its_records),
        SCRATCH_TEST(a_loop_of_overflow_pages_is_refused),
        SCRATCH_TEST(what_is_no_whole_sqlite_database_is_refused),
        SCRATCH_TEST(password_dates_are_clamped_in_an_unreadable_shadow_file),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
