#pragma once

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "fs/tree.h"

/* cmocka's own failures leave by longjmp, which the analyzer cannot see. */
__attribute__((noreturn)) void testing_fail(const char *file, int line, const char *what,
                                            const char *detail);
#define REQUIRE(condition)                                                                         \
    ((condition) ? (void)0 : testing_fail(__FILE__, __LINE__, #condition, "is false"))

/* Both expect a `struct error err` in scope. */
#define ASSERT_OK(call) ((call) ? (void)0 : testing_fail(__FILE__, __LINE__, #call, err.text))
#define ASSERT_FAILS(call, kind, fragment)                                                         \
    ((call) ? testing_fail(__FILE__, __LINE__, #call, "succeeded")                                 \
            : testing_check_error(&err, (kind), (fragment), __FILE__, __LINE__))
void testing_check_error(const struct error *err, enum error_kind kind, const char *fragment,
                         const char *file, int line);

/* The state of a SCRATCH_TEST: a new folder that holds root/ and its sibling outside/. */
struct scratch {
    struct arena *arena;
    const char *path, *root_path, *outside_path;
    struct tree root;
};

int scratch_setup(void **state);
int scratch_teardown(void **state);
#define SCRATCH_TEST(function)                                                                     \
    cmocka_unit_test_setup_teardown(function, scratch_setup, scratch_teardown)

/* outside/ still holds its canary alone, with the same content, mode and time. */
void assert_outside_untouched(const struct scratch *scratch);

/* A path under the folder that CLOCHE_TEST_DATA names. Skips the test when it is absent. */
const char *testing_data_path(struct arena *arena, const char *relative);
