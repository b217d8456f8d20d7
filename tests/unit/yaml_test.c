#include "format/yaml.h"

#include <string.h>

#include "support/testing.h"

static const struct yaml_node *read_text(struct arena *arena, const char *text)
{
    const struct yaml_node *root = NULL;
    struct error err;

    ASSERT_OK(yaml_read(span_of(text), "t.yaml", arena, &root, &err));
    return root;
}

static void scalars_stay_text_and_know_their_place(void **state)
{
    struct arena *arena = ((struct scratch *)*state)->arena;
    const struct yaml_node *root = read_text(arena, "a: 3.10\nb:\n  - x\n  - 010\nc:\nd: ''\n");

    assert_string_equal(yaml_get_text(root, "a"), "3.10");
    assert_string_equal(yaml_get(root, "b")->list.items[1]->text, "010");
    assert_string_equal(yaml_place(yaml_get(root, "b")->list.items[1], arena), "t.yaml:4:5");
    assert_null(yaml_get_text(root, "c"));
    assert_string_equal(yaml_get_text(root, "d"), "");
}

static void own_keys_win_over_merges_and_earlier_merges_over_later(void **state)
{
    struct arena *arena = ((struct scratch *)*state)->arena;
    const struct yaml_node *merged = yaml_get(
        read_text(arena, "a: &a {x: 1, y: 1}\nb: &b {y: 2, z: 2}\nc: {<<: [*a, *b], x: 3}\n"), "c");

    assert_int_equal(merged->map.count, 3);
    assert_string_equal(yaml_get_text(merged, "x"), "3");
    assert_string_equal(yaml_get_text(merged, "y"), "1");
    assert_string_equal(yaml_get_text(merged, "z"), "2");
}

static void mistakes_are_named_with_their_place(void **state)
{
    static const struct pair cases[] = {
        { "a: 1\nb: 2\na: 3\n", "t.yaml:3:1: duplicate key 'a', first given on line 1" },
        { "a:\n\t- x\n", "t.yaml:2:1: this line is indented with a tab" },
        { "a: |\n  x\n\ty\n", "t.yaml:3:1: this line is indented with a tab" },
        { "a: !!binary eA==\n", "tags are not supported" },
        { "a: \"x\\0y\"\n", "may not hold a NUL" },
        { "a: 1\nb: caf\xe9 x\n", "t.yaml:2:" },
        { "a: caf\xe9 x\n", "Save the file as plain UTF-8" },
        { "a: 1\n---\nb: 2\n", "t.yaml:3:1: a second document" },
        { "a: &a [*a]\n", "no anchor '&a'" },
        { "a: *.whl\n", "Quote text that starts with" },
        { "a: >= 3\n", "Quote text that starts with" },
        { "a: echo b: c\n", "quote text that holds ': '" },
        { "a: [1, 2\nb: 3\n", "that starts on line 1" },
        { "a:\u00a01\nb: 2\n", "t.yaml:1:3: this is a no-break space" },
        { "a: {<<: x}\n", "'<<' merges a map" },
        { "[a]: b\n", "a key must be text" },
    };
    struct arena *arena = ((struct scratch *)*state)->arena;

    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        const struct yaml_node *root = NULL;
        struct error err;

        ASSERT_FAILS(yaml_read(span_of(cases[i].key), "t.yaml", arena, &root, &err), ERR_RECIPE,
                     cases[i].value);
    }
}

static void aliases_count_as_copies_in_size_and_depth(void **state)
{
    struct arena *arena = ((struct scratch *)*state)->arena;
    AUTO_BUFFER struct buffer wide = { 0 };
    AUTO_BUFFER struct buffer deep = { 0 };
    const struct yaml_node *root = NULL;
    struct error err;

    buffer_add_text(&wide, "a0: &a0 x\n");
    buffer_add_text(&deep, "a0: &a0 x\n");
    for (int i = 1; i < 100; i++) {
        buffer_printf(&wide, "a%d: &a%d [*a%d, *a%d]\n", i, i, i - 1, i - 1);
        buffer_printf(&deep, "a%d: &a%d [*a%d]\n", i, i, i - 1);
    }
    ASSERT_FAILS(yaml_read(buffer_span(&wide), "t.yaml", arena, &root, &err), ERR_RECIPE,
                 "with aliases expanded");
    ASSERT_FAILS(yaml_read(buffer_span(&deep), "t.yaml", arena, &root, &err), ERR_RECIPE,
                 "more than 64 levels");
}

static void generated_files_may_hold_many_documents(void **state)
{
    struct arena *arena = ((struct scratch *)*state)->arena;
    struct yaml_documents documents;
    struct error err;

    ASSERT_OK(yaml_read_all(span_of("---\na: !x 1\n...\n---\na: 2\na: 3\n"), "t.yaml", arena,
                            &documents, &err));
    assert_int_equal(documents.count, 2);
    assert_string_equal(yaml_get_text(documents.items[0], "a"), "1");
    assert_string_equal(yaml_get_text(documents.items[1], "a"), "3");
    ASSERT_FAILS(yaml_read_all(span_of("a: ["), "t.yaml", arena, &documents, &err), ERR_INTEGRITY,
                 "t.yaml:");
}

static void written_scalars_read_back_the_same(void **state)
{
    static const char *const texts[] = { "",          "null",        "a: b # c", "\"\\\n\t\x01\x7f",
                                         "caf\u00e9", "a\xc2\x85z",  "\xc2\x80", "a \u2028 z",
                                         "\ufeff",    "\xef\xbf\xbf" };
    struct arena *arena = ((struct scratch *)*state)->arena;

    for (size_t i = 0; i < COUNT_OF(texts); i++) {
        AUTO_BUFFER struct buffer text = { 0 };

        buffer_add_text(&text, "a: ");
        yaml_add_scalar(&text, texts[i]);
        assert_string_equal(yaml_get_text(read_text(arena, buffer_text(&text)), "a"), texts[i]);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SCRATCH_TEST(scalars_stay_text_and_know_their_place),
        SCRATCH_TEST(own_keys_win_over_merges_and_earlier_merges_over_later),
        SCRATCH_TEST(mistakes_are_named_with_their_place),
        SCRATCH_TEST(aliases_count_as_copies_in_size_and_depth),
        SCRATCH_TEST(generated_files_may_hold_many_documents),
        SCRATCH_TEST(written_scalars_read_back_the_same),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
