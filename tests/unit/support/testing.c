#include "support/testing.h"

#include <fcntl.h>
#include <stdlib.h>
#include <string.h>

#include "fs/file.h"
#include "fs/path.h"

enum { CANARY_TIME = 1000 };

void testing_fail(const char *file, int line, const char *what, const char *detail)
{
    print_error("%s:%d: %s: %s\n", file, line, what, detail);
    _fail(file, line);
    abort();
}

void testing_check_error(const struct error *err, enum error_kind kind, const char *fragment,
                         const char *file, int line)
{
    if (!strstr(err->text, fragment))
        testing_fail(file, line, fragment, err->text);
    if (err->kind != kind)
        testing_fail(file, line, "wrong kind of error", err->text);
}

int scratch_setup(void **state)
{
    struct arena *arena = arena_new();
    struct scratch *scratch = ARENA_NEW(arena, struct scratch);
    const char *parent = getenv("TMPDIR");
    const struct timespec times[] = { { CANARY_TIME, 0 }, { CANARY_TIME, 0 } };
    struct error err;

    scratch->arena = arena;
    scratch->path = mkdtemp(arena_printf(arena, "%s/unit-XXXXXX", parent ? parent : "/tmp"));
    REQUIRE(scratch->path);
    scratch->root_path = path_join(arena, scratch->path, "root");
    scratch->outside_path = path_join(arena, scratch->path, "outside");
    ASSERT_OK(file_make_dirs(scratch->root_path, &err));
    ASSERT_OK(file_make_dirs(scratch->outside_path, &err));
    ASSERT_OK(tree_open(scratch->root_path, &scratch->root, &err));

    const char *canary = path_join(arena, scratch->outside_path, "canary");
    ASSERT_OK(file_write(canary, span_of("alive"), &err));
    REQUIRE(chmod(canary, 0640) == 0 && utimensat(AT_FDCWD, canary, times, 0) == 0);
    *state = scratch;
    return 0;
}

int scratch_teardown(void **state)
{
    struct scratch *scratch = *state;
    AUTO_ARENA struct arena *arena = scratch->arena;
    struct error err;

    tree_release(&scratch->root);
    ASSERT_OK(file_remove(scratch->path, &err));
    return 0;
}

void assert_outside_untouched(const struct scratch *scratch)
{
    const char *canary = path_join(scratch->arena, scratch->outside_path, "canary");
    struct strings names;
    struct span content;
    struct stat status;
    struct error err;

    ASSERT_OK(file_list(scratch->outside_path, scratch->arena, &names, &err));
    assert_int_equal(names.count, 1);
    ASSERT_OK(file_read(canary, KIB, scratch->arena, &content, NULL, &err));
    assert_string_equal(content.data, "alive");
    REQUIRE(lstat(canary, &status) == 0);
    assert_int_equal(status.st_mode, S_IFREG | 0640);
    assert_int_equal(status.st_mtime, CANARY_TIME);
    assert_int_equal(status.st_nlink, 1);
}

const char *testing_data_path(struct arena *arena, const char *relative)
{
    const char *data = getenv("CLOCHE_TEST_DATA");

    if (!data || !file_is_dir(data)) {
        print_message("# ../shared/data is absent\n");
        skip();
        abort();
    }
    return path_join(arena, data, relative);
}
