/* The packages that module filtering leaves, against those that dnf leaves. */
#include <string.h>

#include "base/process.h"
#include "fs/path.h"
#include "pkg/rpm/filter.h"
#include "support/testing.h"

static struct strings ask_dnf(struct arena *arena, const char *repository, const char *platform,
                              const char *command, struct strings arguments)
{
    struct process_spec spec = { 0 };
    struct process_result result;
    struct error err;

    strings_add(arena, &spec.env, arena_printf(arena, "PLATFORM=platform:%s", platform));
    strings_extend(arena, &spec.argv,
                   STRINGS("/usr/bin/python3", "tests/support/dnf_oracle.py", repository, command));
    strings_extend(arena, &spec.argv, arguments);
    ASSERT_OK(process_run(&spec, arena, &result, &err));
    if (result.status)
        testing_fail(__FILE__, __LINE__, "dnf", result.errors);

    struct strings lines = strings_split(arena, result.output.data, "\n");
    strings_sort(&lines);
    return lines;
}

static bool filter(const struct scratch *scratch, const char *folder, struct strings streams,
                   struct strings *out_visible, struct error *err)
{
    struct arena *arena = scratch->arena;
    struct repository repository = { .origin = { .name = "local" }, .is_unsigned = true };
    struct recipe recipe = { .repositories = { &repository, 1 }, .modules = streams };
    struct resolve_request request = { .arena = arena, .recipe = &recipe };
    AUTO_POOL Pool *pool = solver_pool_new(DISTTYPE_RPM, "x86_64");
    struct rpm_catalog catalog = { .arena = arena, .request = &request, .pool = pool };
    struct rpm_modules modules = { .arena = arena };
    struct store *store;
    Id id;

    strings_add(arena, &repository.origin.urls, arena_printf(arena, "file://%s", folder));
    if (!store_open(path_join(arena, scratch->root_path, "store"), arena, &store, err))
        return false;
    request.fetcher = fetcher_new(store, &(struct fetch_options){ .offline = true }, arena);

    bool done =
        rpm_catalog_load(&catalog, NULL, err) && rpm_filter_modules(&catalog, &modules, err);
    fetcher_close(request.fetcher);
    store_close(store);
    FOR_POOL_SOLVABLES(id)
    {
        const Solvable *solvable = pool_id2solvable(pool, id);
        const char *version = rpm_catalog_version(solvable), *colon = strchr(version, ':');

        if (solvable->repo)
            strings_add(arena, out_visible,
                        arena_printf(arena, "%s-%s.%s", pool_id2str(pool, solvable->name),
                                     colon ? colon + 1 : version,
                                     pool_id2str(pool, solvable->arch)));
    }
    strings_sort(out_visible);
    return done;
}

static void compare(const struct scratch *scratch, const char *folder, const char *platform,
                    const char *streams)
{
    struct strings wanted = strings_split(scratch->arena, streams, " "), ours = { 0 };
    struct strings theirs = ask_dnf(scratch->arena, folder, platform, "visible", wanted);
    struct error err;

    ASSERT_OK(filter(scratch, folder, wanted, &ours, &err));
    print_message("# [%s]: %zu packages\n", streams, ours.count);
    for (size_t i = 0; i < ours.count && i < theirs.count; i++)
        assert_string_equal(ours.items[i], theirs.items[i]);
    assert_int_equal(ours.count, theirs.count);
    assert_true(ours.count > 100);
}

static void stream_9_is_filtered_as_dnf_does(void **state)
{
    const struct scratch *scratch = *state;
    const char *folder = testing_data_path(scratch->arena, "rpm/stream9-appstream-x86_64");

    compare(scratch, folder, "el9", "");
    compare(scratch, folder, "el9", "nodejs:18 postgresql:16 ruby:3.1 php:8.1 nginx:1.22");
    compare(scratch, folder, "el9", "nodejs:22 postgresql:15 ruby:3.3 mariadb:10.11 maven:3.8");
}

/* These have default streams, and streams that require others. */
static void el8_is_filtered_as_dnf_does(void **state)
{
    const struct scratch *scratch = *state;
    const char *modules = testing_data_path(scratch->arena, "rpm/el8-modules.yaml");
    const char *folder = path_join(scratch->arena, scratch->root_path, "repository");

    ask_dnf(scratch->arena, folder, "el8", "invent", STRINGS(modules));
    compare(scratch, folder, "el8", "");
    compare(scratch, folder, "el8", "perl:5.24 postgresql:9.6");
}

static void streams_that_cannot_be_are_explained(void **state)
{
    static const char text[] = "{document: modulemd, data: {name: perl, stream: 5.24}}\n---\n"
                               "{document: modulemd, data: {name: perl, stream: 5.26}}\n---\n"
                               "{document: modulemd, data: {name: dbi, stream: 1,\n"
                               "  dependencies: [{requires: {platform: [el8], perl: [-5.24]}}]}}\n";
    static const struct {
        const char *streams, *platform, *reason;
    } cases[] = {
        { "pearl:5.24", "el8", "did you mean 'perl'?" },
        { "perl:6", "el8", "no stream '6'; its streams are 5.24, 5.26" },
        { "perl", "el8", "no default stream" },
        { "perl:5.24 perl:5.26", "el8", "exclude each other" },
        { "perl:5.24 dbi:1", "el8", "dbi:1 requires a stream" },
        { "dbi:1", "el9", "dbi:1 requires a stream" },
        { "dbi:1", "el8", NULL },
    };
    struct arena *arena = ((struct scratch *)*state)->arena;

    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct rpm_modules modules = { .arena = arena };
        struct strings wanted = strings_split(arena, cases[i].streams, " ");
        struct error err;

        ASSERT_OK(rpm_modules_read(&modules, span_of(text), "modules.yaml", &err));
        bool active = rpm_modules_activate(&modules, wanted, cases[i].platform, &err);
        if (cases[i].reason)
            ASSERT_FAILS(active, ERR_RESOLVE, cases[i].reason);
        else
            assert_true(active && rpm_modules_is_active(&modules, "perl:5.26"));
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SCRATCH_TEST(stream_9_is_filtered_as_dnf_does),
        SCRATCH_TEST(el8_is_filtered_as_dnf_does),
        SCRATCH_TEST(streams_that_cannot_be_are_explained),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
