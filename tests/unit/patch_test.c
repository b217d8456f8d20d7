#include "format/patch.h"
#include "support/testing.h"

#define NAMES "--- a/f\n+++ b/f\n"

static bool apply(const char *text, const char *old, struct buffer *out, struct error *err)
{
    AUTO_ARENA struct arena *arena = arena_new();
    struct patch patch;

    if (!patch_parse(span_of(text), arena, &patch, err))
        return false;
    REQUIRE(patch.count == 1);
    return patch_apply(&patch.items[0], span_of(old), out, err);
}

static void hunks_apply(void **state)
{
    static const char *const rows[][3] = {
        { NAMES "@@ -1,3 +1,3 @@\n a\n-b\n+B\n c\n", "x\na\nb\nc\n", "x\na\nB\nc\n" },
        { NAMES "@@ -0,0 +1 @@\n+new\n", "", "new\n" },
        { NAMES "@@ -1 +1 @@\n-a\n\\ No newline at end of file\n+a\n", "a", "a\n" },
        { NAMES "@@ -1,3 +1,3 @@\n\n-b\n+B\n\tc\n", "\nb\n\tc\n", "\nB\n\tc\n" },
        { "--- a/f\r\n+++ b/f\r\n@@ -1 +1 @@\r\n-a\r\n+b\r\n", "a\n", "b\n" },
        { "Words\n--- \n" NAMES "@@ -1 +1 @@\n-a\n+b\n-- \n2.39\n", "a\n", "b\n" },
        /* The second hunk is looked for at the first one's offset. */
        { NAMES "@@ -1 +1 @@\n-a\n+A\n@@ -3 +3 @@\n-x\n+X\n", "0\n0\na\nx\nx\n",
          "0\n0\nA\nx\nX\n" },
        /* With no context after it, a hunk belongs at the end. */
        { NAMES "@@ -1 +1,2 @@\n a\n+end\n", "a\nb\na\n", "a\nb\na\nend\n" },
    };
    struct error err;

    (void)state;
    for (size_t i = 0; i < COUNT_OF(rows); i++) {
        AUTO_BUFFER struct buffer result = { 0 };

        ASSERT_OK(apply(rows[i][0], rows[i][1], &result, &err));
        assert_string_equal(buffer_text(&result), rows[i][2]);
    }
}

static void bad_patches_are_refused(void **state)
{
    static const struct pair rows[] = {
        { NAMES "@@ -1,3 +1,3 @@\n fuzz\n-b\n+B\n c\n", "hunk 1, for line 1, does not apply" },
        { NAMES "@@ -1,99999999999999999999 +1 @@\n-a\n", "ends inside a hunk" },
        { NAMES "@@ -1,2 +1 @@\n+a\n+b\n", "does not have the lines that it counts" },
        { NAMES "@@ -x\n", "malformed hunk header" },
        { "--- a/../../f\n+++ b/f\n@@ -1 +1 @@\n-a\n+b\n", ".." },
        { "--- /dev/null\n+++ /dev/null\n@@ -0,0 +1 @@\n+a\n", "names no file" },
        { "diff --git a/f b/f\nindex 1..2\nGIT binary patch\n", "binary" },
    };
    struct error err;

    (void)state;
    for (size_t i = 0; i < COUNT_OF(rows); i++) {
        AUTO_BUFFER struct buffer result = { 0 };

        ASSERT_FAILS(apply(rows[i].key, "a\nb\nc\n", &result, &err), ERR_INTEGRITY, rows[i].value);
    }
}

static void quoted_names_are_read(void **state)
{
    AUTO_ARENA struct arena *arena = arena_new();
    struct patch patch;
    struct error err;

    (void)state;
    ASSERT_OK(patch_parse(span_of("diff --git \"a/\\303\\251 x\" \"b/\\303\\251 x\"\n"
                                  "new file mode 100755\n"),
                          arena, &patch, &err));
    REQUIRE(patch.count == 1);
    assert_null(patch.items[0].old_path);
    assert_string_equal(patch.items[0].new_path, "\xc3\xa9 x");
    assert_int_equal(patch.items[0].mode, 0100755);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(hunks_apply),
        cmocka_unit_test(bad_patches_are_refused),
        cmocka_unit_test(quoted_names_are_read),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
