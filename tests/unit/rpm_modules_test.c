#include "pkg/rpm/modules.h"
#include "support/testing.h"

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
        SCRATCH_TEST(streams_that_cannot_be_are_explained),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
