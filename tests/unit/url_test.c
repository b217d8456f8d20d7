#include "net/url.h"
#include "support/testing.h"

/* The examples of RFC 3986, section 5.4. */
static void links_resolve_as_the_standard_says(void **state)
{
    static const char *const cases[][2] = {
        { "g", "http://a/b/c/g" },
        { "./g", "http://a/b/c/g" },
        { "g/", "http://a/b/c/g/" },
        { "/g", "http://a/g" },
        { "//g", "http://g" },
        { "?y", "http://a/b/c/d;p?y" },
        { "#s", "http://a/b/c/d;p?q#s" },
        { "g?y#s", "http://a/b/c/g?y#s" },
        { "", "http://a/b/c/d;p?q" },
        { ".", "http://a/b/c/" },
        { "..", "http://a/b/" },
        { "../../g", "http://a/g" },
        { "../../../g", "http://a/g" },
        { "g..", "http://a/b/c/g.." },
        { "g/../h", "http://a/b/c/h" },
        { "g?y/../x", "http://a/b/c/g?y/../x" },
    };
    AUTO_ARENA struct arena *arena = arena_new();

    (void)state;
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        assert_string_equal(url_join(arena, "http://a/b/c/d;p?q", cases[i][0]), cases[i][1]);
}

static void a_login_stays_with_its_server(void **state)
{
    AUTO_ARENA struct arena *arena = arena_new();
    const char *page = "https://me:p@ss@a.example/simple/?token=1";

    (void)state;
    assert_string_equal(url_join(arena, page, "x"), "https://me:p@ss@a.example/simple/x");
    assert_string_equal(url_join(arena, page, "//b.example/x"), "https://b.example/x");
    assert_string_equal(url_redact(arena, page), "https://a.example/simple/");
    assert_true(url_same_server(page, "HTTPS://A.example:443/other"));
    assert_false(url_same_server(page, "http://a.example/"));
    assert_false(url_same_server(page, "https://a.example:8443/"));
    assert_false(url_same_server(page, "https://a.example@b.example/"));
}

static void a_path_survives_the_way_through_an_address(void **state)
{
    AUTO_ARENA struct arena *arena = arena_new();
    const char *url = url_append(arena, "file:///srv/a%20b", "pool/g++_1%3a2 #é.deb");

    (void)state;
    assert_string_equal(url, "file:///srv/a%20b/pool/g%2B%2B_1%253a2%20%23%C3%A9.deb");
    assert_string_equal(url_file_path(arena, url), "/srv/a b/pool/g++_1%3a2 #é.deb");
    assert_null(url_file_path(arena, "http://a.example/x"));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(links_resolve_as_the_standard_says),
        cmocka_unit_test(a_login_stays_with_its_server),
        cmocka_unit_test(a_path_survives_the_way_through_an_address),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
