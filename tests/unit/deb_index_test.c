#include <string.h>

#include "base/process.h"
#include "format/deb822.h"
#include "pkg/deb/index.h"
#include "pkg/deb/resolve.h"
#include "support/testing.h"

static const char sample[] = "# a comment\n"
                             "Package: app\r\n"
                             "depends: a:any (>= 1:2~b) | b[amd64],\n"
                             " c(<3)\n"
                             "Description: short\n"
                             " long\n"
                             " \t\n"
                             "Package: lib\n"
                             "Essential: yes\n"
                             "Provides: api (= 1), app\n"
                             "Files:\n"
                             " one";

static const char *text_of(struct span span, struct arena *arena)
{
    return arena_copy(arena, span.data, span.size);
}

static void stanzas_fields_and_relations_are_read(void **state)
{
    AUTO_ARENA struct arena *arena = arena_new();
    AUTO_BUFFER struct buffer relations = { 0 };
    struct span rest = span_of(sample), first, second;
    struct deb822_relation relation;
    struct error err;

    (void)state;
    ASSERT_OK(deb822_check(rest, &err));
    REQUIRE(deb822_next_stanza(&rest, &first) && deb822_next_stanza(&rest, &second));
    assert_false(deb822_next_stanza(&rest, &second));
    assert_string_equal(deb822_get(first, "Package", arena), "app");
    assert_string_equal(deb822_get(first, "Description", arena), "short\n long");
    assert_string_equal(deb822_get(second, "Files", arena), "\n one");
    assert_null(deb822_get(first, "Essential", arena));

    rest = span_of(deb822_get(first, "Depends", arena));
    while (deb822_next_relation(&rest, &relation))
        buffer_printf(&relations, "%s/%s/%s/%s%c", text_of(relation.name, arena),
                      text_of(relation.arch, arena), text_of(relation.relation, arena),
                      text_of(relation.version, arena), relation.or_next ? '|' : ',');
    assert_string_equal(buffer_text(&relations), "a/any/>=/1:2~b|b///,c//<=/3,");

    ASSERT_FAILS(deb822_check(span_of("A: 1\n\n stray\n"), &err), ERR_INTEGRITY, "line 3");
    ASSERT_FAILS(deb822_check((struct span){ "A: \0\n", 5 }, &err), ERR_INTEGRITY, "NUL");
}

/* The sanitizer sees any read beyond a copy that has no NUL after it. */
static void text_cut_anywhere_is_read_within_its_bounds(void **state)
{
    AUTO_ARENA struct arena *arena = arena_new();
    size_t relations = 0;

    (void)state;
    for (size_t size = 1; size < sizeof sample; size++) {
        struct span rest = { memcpy(arena_alloc(arena, size), sample, size), size }, stanza;
        struct deb822_relation relation;
        struct deb822_field field;

        relations = 0;
        while (deb822_next_stanza(&rest, &stanza))
            while (deb822_next_field(&stanza, &field))
                while (deb822_next_relation(&field.value, &relation))
                    relations++;
    }
    assert_int_equal(relations, 10);
}

static bool compile(const struct scratch *scratch, const char *text, struct buffer *out,
                    struct error *err)
{
    AUTO_FD int fd = -1;

    return tree_write(scratch->root, "Packages", span_of(text), 0644, err) &&
           tree_open_file(scratch->root, "Packages", &fd, NULL, err) &&
           deb_index_compile(fd, out, err);
}

static void an_index_finds_packages_by_name_and_by_what_they_provide(void **state)
{
    struct scratch *scratch = *state;
    struct arena *arena = scratch->arena;
    AUTO_BUFFER struct buffer text = { 0 }, compiled = { 0 };
    struct deb_index index;
    struct error err;

    /* Long enough for stanzas to straddle the pieces in which it is read. */
    for (int i = 0; i < 20000; i++)
        buffer_printf(&text, "Package: p%d\nVersion: %d\nSection: none\n\n", i, i);
    buffer_add_text(&text, sample);
    ASSERT_OK(compile(scratch, buffer_text(&text), &compiled, &err));
    ASSERT_OK(deb_index_open(buffer_span(&compiled), &index, &err));

    for (int i = 0; i < 20000; i++) {
        struct deb_stanzas found =
            deb_index_find(&index, span_of(arena_printf(arena, "p%d", i)), arena);

        REQUIRE(found.count == 1);
        assert_string_equal(text_of(found.items[0], arena),
                            arena_printf(arena, "Package: p%d\nVersion: %d\n", i, i));
    }
    assert_int_equal(deb_index_find(&index, span_of("app"), arena).count, 2);
    assert_int_equal(deb_index_find(&index, span_of("ap"), arena).count, 0);
    assert_int_equal(deb_index_find(&index, span_of(DEB_INDEX_ESSENTIAL), arena).count, 1);
    ASSERT_FAILS(deb_index_open((struct span){ compiled.data, compiled.size - 4 }, &index, &err),
                 ERR_INTEGRITY, "malformed");
}

static void a_web_page_is_no_index(void **state)
{
    AUTO_BUFFER struct buffer compiled = { 0 };
    struct error err;

    ASSERT_FAILS(compile(*state, "<html>\nPlease log in\n", &compiled, &err), ERR_INTEGRITY,
                 "<html>");
}

static const char *pick(uint32_t *seed, struct strings choices)
{
    *seed = *seed * 1664525 + 1013904223;
    return choices.items[(*seed >> 16) % choices.count];
}

static const char *random_version(uint32_t *seed, struct arena *arena)
{
    const char *epoch = pick(seed, STRINGS("", "", "", "0:", "1:"));
    const char *number = pick(seed, STRINGS("1", "1", "01", "2", "10"));
    const char *tail =
        pick(seed, STRINGS("", "", ".0", "~", "~~", "~rc1", "+b1", "a", "A", ".a", "-1-"));
    const char *revision = pick(seed, STRINGS("", "", "-1", "-1~bpo", "-1+deb12u1", "-10"));

    return arena_printf(arena, "%s%s%s%s%s", epoch, number, tail, revision,
                        *revision == '\0' && *tail == '-' ? "1" : "");
}

static int compare_versions(const void *left, const void *right)
{
    return deb_version_compare(*(const char *const *)left, *(const char *const *)right);
}

/* dpkg's order is total, so agreeing on each two neighbours is agreeing on all. Left out is the one
 * known difference: to dpkg, 1-0 equals 1, and 1~rc0 equals 1~rc. */
static void versions_are_ordered_as_dpkg_orders_them(void **state)
{
    AUTO_ARENA struct arena *arena = arena_new();
    const char *dpkg = process_find(arena, "dpkg");
    struct strings versions = { 0 };
    uint32_t seed = 1;
    struct error err;

    (void)state;
    if (!dpkg)
        skip();
    for (int i = 0; i < 300; i++)
        strings_add(arena, &versions, random_version(&seed, arena));
    VEC_SORT(&versions, compare_versions);
    for (size_t i = 1; i < versions.count; i++) {
        const char *a = versions.items[i - 1], *b = versions.items[i];
        const char *relation = deb_version_compare(a, b) == 0 ? "eq" : "lt";
        struct process_spec spec = { .argv = STRINGS(dpkg, "--compare-versions", a, relation, b) };
        struct process_result result;

        ASSERT_OK(process_run(&spec, arena, &result, &err));
        if (result.status != 0)
            fail_msg("dpkg denies that %s %s %s", a, relation, b);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(stanzas_fields_and_relations_are_read),
        cmocka_unit_test(text_cut_anywhere_is_read_within_its_bounds),
        SCRATCH_TEST(an_index_finds_packages_by_name_and_by_what_they_provide),
        SCRATCH_TEST(a_web_page_is_no_index),
        cmocka_unit_test(versions_are_ordered_as_dpkg_orders_them),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
