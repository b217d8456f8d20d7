#include <signal.h>
#include <stdlib.h>
#include <string.h>

#include "base/pool.h"
#include "fs/file.h"
#include "fs/path.h"
#include "support/sandboxed.h"

static struct sandbox_spec with_changes(const struct scratch *scratch, const char *name)
{
    struct sandbox_spec spec = sandboxed_spec(scratch);

    spec.changes_dir = path_join(scratch->arena, scratch->path, name);
    return spec;
}

static void input_and_output_and_status_pass_through(void **state)
{
    struct sandbox_spec spec = sandboxed_spec(*state);
    struct sandboxed run;
    struct error err;

    spec.input = span_of("in\n");
    ASSERT_OK(
        sandboxed_try(*state, spec, "cat; echo err >&2; uname -n; umask; exit 3", &run, &err));
    assert_string_equal(run.output, "in\nerr\ncloche\n0022\n");
    assert_int_equal(run.result.outcome, SANDBOX_EXITED);
    assert_int_equal(run.result.status, 3);

    ASSERT_OK(sandboxed_try(*state, spec, "kill -USR1 $$", &run, &err));
    assert_int_equal(run.result.status, 128 + SIGUSR1);
}

static void a_command_that_cannot_start_has_a_shells_status(void **state)
{
    struct sandbox_spec spec = sandboxed_spec(*state);
    struct sandbox_result result;
    struct error err;

    spec.argv = STRINGS("no-such-command");
    ASSERT_OK(sandbox_run(&spec, &result, &err));
    assert_int_equal(result.status, 127);
    spec.argv = STRINGS("/dev/null");
    ASSERT_OK(sandbox_run(&spec, &result, &err));
    assert_int_equal(result.status, 126);
    spec.workdir = "/absent";
    ASSERT_FAILS(sandbox_run(&spec, &result, &err), ERR_USAGE, "working directory '/absent'");
}

static void check_changes(const struct scratch *scratch, const char *name, const char *kind)
{
    struct sandbox_spec spec = with_changes(scratch, name);
    struct error err;

    ASSERT_OK(tree_write(scratch->root, "etc/kept", span_of("old\n"), 0644, &err));
    ASSERT_OK(tree_write(scratch->root, "etc/gone", span_of(""), 0644, &err));
    sandboxed_output(scratch, spec,
                     "echo new >> /etc/kept; rm /etc/gone; mkdir /etc/a; touch /tmp/note");
    assert_string_equal(sandboxed_output(scratch, spec, "cat /etc/kept; ls /etc /tmp"),
                        "old\nnew\n/etc:\na\nkept\n\n/tmp:\nnote\n");

    struct strings names;
    struct span kept;
    ASSERT_OK(tree_list(scratch->root, ".", scratch->arena, &names, &err));
    assert_string_equal(strings_join(scratch->arena, names, " "), "etc");
    ASSERT_OK(tree_read(scratch->root, "etc/kept", KIB, scratch->arena, &kept, NULL, &err));
    assert_string_equal(kept.data, "old\n");
    assert_true(tree_exists(scratch->root, "etc/gone"));

    const char *written = sandbox_written_path(spec.changes_dir, scratch->arena);
    assert_true(file_exists(path_join(scratch->arena, written, "tmp/note")));
    if (kind)
        assert_string_equal(path_leaf(written), kind);
}

static void changes_last_between_runs_and_spare_the_root(void **state)
{
    check_changes(*state, "odd, name: here", NULL);
    setenv("CLOCHE_NO_OVERLAY", "1", 1);
    check_changes(*state, "copied", "copy");
    unsetenv("CLOCHE_NO_OVERLAY");
}

static void mounts_are_read_only_unless_asked(void **state)
{
    const struct scratch *scratch = *state;
    struct sandbox_spec spec = sandboxed_spec(scratch);
    const char *shared = path_join(scratch->arena, scratch->path, "shared");
    struct error err;

    ASSERT_OK(file_make_dirs(shared, &err));
    VEC_PUSH(scratch->arena, &spec.mounts, { .source = scratch->outside_path, .target = "/a/b" });
    VEC_PUSH(scratch->arena, &spec.mounts, { .source = shared, .target = "/c", .writable = true });
    VEC_PUSH(scratch->arena, &spec.mounts, { .content = span_of("text"), .target = "/d" });
    for (int as_root = 0; as_root < 2; as_root++) {
        spec.owners = as_root ? owners_new(scratch->arena) : NULL;
        assert_string_equal(
            sandboxed_output(scratch, spec, "cat /d; touch /c/new; ! touch /a/b/canary /d"),
            "texttouch: cannot touch '/a/b/canary': Read-only file system\n"
            "touch: cannot touch '/d': Read-only file system\n");
    }
    assert_true(file_exists(path_join(scratch->arena, shared, "new")));
    assert_outside_untouched(scratch);
}

static void system_folders_that_are_links_are_refused(void **state)
{
    static const char *const names[] = { "proc", "sys", "dev" };
    const struct scratch *scratch = *state;
    struct sandboxed run;
    struct error err;

    for (size_t i = 0; i < COUNT_OF(names); i++) {
        ASSERT_OK(tree_symlink(scratch->root, names[i], scratch->outside_path, &err));
        ASSERT_FAILS(sandboxed_try(scratch, sandboxed_spec(scratch), "true", &run, &err),
                     ERR_INTEGRITY, "in the image is not a real folder");
        ASSERT_OK(tree_remove(scratch->root, names[i], &err));
    }
    assert_outside_untouched(scratch);
}

static void links_in_the_images_dev_are_hidden(void **state)
{
    const struct scratch *scratch = *state;
    const char *canary = path_join(scratch->arena, scratch->outside_path, "canary");
    struct error err;

    ASSERT_OK(tree_symlink(scratch->root, "dev/null", canary, &err));
    ASSERT_OK(tree_symlink(scratch->root, "dev/console", canary, &err));
    assert_string_equal(sandboxed_output(scratch, sandboxed_spec(scratch),
                                         "echo x > /dev/null; stat -c '%F %t %T' /dev/null;"
                                         "test ! -L /dev/console"),
                        "character special file 1 3\n");
    assert_outside_untouched(scratch);
}

static struct sandbox_spec with_file_at(const struct scratch *scratch, const char *target)
{
    struct sandbox_spec spec = sandboxed_spec(scratch);

    VEC_PUSH(scratch->arena, &spec.mounts, { .content = span_of("mounted"), .target = target });
    return spec;
}

static void mount_points_resolve_inside_the_root(void **state)
{
    const struct scratch *scratch = *state;
    struct sandboxed run;
    struct error err;

    ASSERT_OK(tree_make_dirs(scratch->root, "outside", &err));
    ASSERT_OK(tree_symlink(scratch->root, "up", "../outside", &err));
    assert_string_equal(
        sandboxed_output(scratch, with_file_at(scratch, "/up/new/file"), "cat /outside/new/file"),
        "mounted");

    ASSERT_OK(tree_symlink(scratch->root, "away", scratch->outside_path, &err));
    ASSERT_FAILS(sandboxed_try(scratch, with_file_at(scratch, "/away/file"), "true", &run, &err),
                 ERR_SYSTEM, "make the mount point '/away/file'");
    assert_string_equal(sandboxed_output(scratch, with_file_at(scratch, "/away"), "cat /away"),
                        "mounted");
    assert_outside_untouched(scratch);
}

static void nothing_is_mounted_in_proc_or_on_the_root(void **state)
{
    const struct scratch *scratch = *state;
    struct sandboxed run;
    struct error err;

    ASSERT_OK(tree_symlink(scratch->root, "door", "/proc/self/uid_map", &err));
    ASSERT_FAILS(sandboxed_try(scratch, with_file_at(scratch, "/door"), "true", &run, &err),
                 ERR_USAGE, "leads into /proc");
    ASSERT_OK(tree_symlink(scratch->root, "door", "/", &err));
    ASSERT_FAILS(sandboxed_try(scratch, with_file_at(scratch, "/door"), "true", &run, &err),
                 ERR_USAGE, "leads to the root");
}

static void a_timeout_asks_before_it_kills(void **state)
{
    struct sandbox_spec spec = sandboxed_spec(*state);
    struct sandboxed run;
    struct error err;

    spec.timeout_s = 3;
    ASSERT_OK(sandboxed_try(*state, spec, "trap 'echo asked; exit 9' TERM; sleep 300 & wait", &run,
                            &err));
    assert_int_equal(run.result.outcome, SANDBOX_TIMED_OUT);
    assert_int_equal(run.result.status, 9);
    assert_string_equal(run.output, "asked\n");
}

static void memory_is_summed_over_processes_and_files(void **state)
{
    static const char *const hogs[] = {
        "probe hold 48 1 100 & probe hold 48 1 100 & probe hold 48 1 100",
        "head -c 128M /dev/zero > /dev/shm/hog; sleep 100",
    };
    struct sandbox_spec spec = sandboxed_spec(*state);
    struct sandboxed run;
    struct error err;

    spec.memory_bytes = 100 * MIB;
    for (size_t i = 0; i < COUNT_OF(hogs); i++) {
        ASSERT_OK(sandboxed_try(*state, spec, hogs[i], &run, &err));
        assert_int_equal(run.result.outcome, SANDBOX_OUT_OF_MEMORY);
    }
}

static void memory_shared_by_forks_counts_once(void **state)
{
    struct sandbox_spec spec = sandboxed_spec(*state);
    struct sandboxed run;
    struct error err;

    spec.memory_bytes = 200 * MIB;
    ASSERT_OK(sandboxed_try(*state, spec, "probe hold 48 8 1", &run, &err));
    assert_int_equal(run.result.outcome, SANDBOX_EXITED);
    assert_in_range(run.result.peak_memory_bytes, 48 * MIB, 200 * MIB);
}

static bool run_one_of_many(void *context, size_t index, struct error *err)
{
    AUTO_ARENA struct arena *arena = arena_new();
    struct scratch own = *(struct scratch *)context;
    struct sandboxed run;

    own.arena = arena;
    struct sandbox_spec spec = sandboxed_spec(&own);
    spec.owners = owners_new(arena);
    if (!sandboxed_try(
            &own, spec,
            arena_printf(arena, "f=/tmp/%zu; touch $f; chown %zu $f; stat -c %%u $f", index, index),
            &run, err))
        return false;
    return strcmp(run.output, arena_printf(arena, "%zu\n", index)) == 0 ||
           error_set(err, ERR_FAILED, "sandbox %zu said: %s", index, run.output);
}

static void threads_run_sandboxes_side_by_side(void **state)
{
    struct error err;

    /* If the test is to be skipped, that must happen in this thread. */
    sandboxed_spec(*state);
    ASSERT_OK(pool_run(4, 16, run_one_of_many, *state, &err));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SCRATCH_TEST(input_and_output_and_status_pass_through),
        SCRATCH_TEST(a_command_that_cannot_start_has_a_shells_status),
        SCRATCH_TEST(changes_last_between_runs_and_spare_the_root),
        SCRATCH_TEST(mounts_are_read_only_unless_asked),
        SCRATCH_TEST(system_folders_that_are_links_are_refused),
        SCRATCH_TEST(links_in_the_images_dev_are_hidden),
        SCRATCH_TEST(mount_points_resolve_inside_the_root),
        SCRATCH_TEST(nothing_is_mounted_in_proc_or_on_the_root),
        SCRATCH_TEST(a_timeout_asks_before_it_kills),
        SCRATCH_TEST(memory_is_summed_over_processes_and_files),
        SCRATCH_TEST(memory_shared_by_forks_counts_once),
        SCRATCH_TEST(threads_run_sandboxes_side_by_side),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
