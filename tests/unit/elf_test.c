#include <dlfcn.h>
#include <elf.h>
#include <string.h>
#include <sys/mman.h>
#include <zlib.h>

#include "base/text.h"
#include "format/elf.h"
#include "fs/file.h"
#include "support/testing.h"

static bool read_bytes(struct span bytes, struct arena *arena, struct elf_file *out,
                       struct error *err)
{
    AUTO_FD int fd = memfd_create("elf", MFD_CLOEXEC);

    return io_write(fd, bytes.data, bytes.size, err) && elf_read(fd, arena, out, err);
}

/* The host's zlib: small, with versions both defined and needed. */
static struct span real_library(struct arena *arena)
{
    struct error err;
    struct span bytes;
    Dl_info where;

    REQUIRE(dladdr(zlibVersion(), &where));
    ASSERT_OK(file_read(where.dli_fname, GIB, arena, &bytes, NULL, &err));
    return bytes;
}

static void a_real_library_is_read(void **state)
{
    const struct scratch *scratch = *state;
    struct elf_file file;
    struct error err;

    ASSERT_OK(read_bytes(real_library(scratch->arena), scratch->arena, &file, &err));

    assert_int_equal(file.kind, ELF_KIND_LIBRARY);
    assert_string_equal(file.soname, "libz.so.1");
    assert_true(strings_contain(file.needed, "libc.so.6"));
    assert_true(elf_exports(&file, "deflate") && !elf_exports(&file, "malloc"));
    assert_true(elf_imports(&file, "malloc") && !elf_imports(&file, "deflate"));
    assert_true(elf_defines_version(&file, "ZLIB_1.2.0") && !elf_defines_version(&file, "ZLIB_9"));
}

static void a_truncated_library_is_an_error(void **state)
{
    const struct scratch *scratch = *state;
    struct span whole = real_library(scratch->arena);
    struct elf_file file;
    struct error err;

    for (size_t size = SELFMAG; size < whole.size / 2; size += 1 + size / 8)
        ASSERT_FAILS(read_bytes((struct span){ whole.data, size }, scratch->arena, &file, &err),
                     ERR_INTEGRITY, "cut short");
}

/* Under the sanitizers, this shows that no field can lead a read or a loop astray. */
static void any_word_of_the_tables_may_be_hostile(void **state)
{
    static const uint32_t values[] = { 0, 1, 0x7fff, 0x7fffffff, 0xfffffff0 };
    const struct scratch *scratch = *state;
    struct span whole = real_library(scratch->arena);
    AUTO_FD int fd = memfd_create("elf", MFD_CLOEXEC);
    size_t refused = 0, accepted = 0;
    struct error err;

    ASSERT_OK(io_write(fd, whole.data, whole.size, &err));
    for (size_t at = 0; at + 4 <= whole.size; at += 4) {
        /* The tables lie before the code, and the dynamic segment after it. */
        if (at > 9 * KIB && at < whole.size - 8 * KIB)
            continue;
        for (size_t i = at < KIB ? 0 : at / 4 % 4; i < COUNT_OF(values); i += at < KIB ? 1 : 4) {
            AUTO_ARENA struct arena *arena = arena_new();
            struct elf_file file;

            REQUIRE(pwrite(fd, &values[i], 4, (off_t)at) == 4);
            if (elf_read(fd, arena, &file, &err)) {
                accepted += elf_exports(&file, "deflate") && elf_imports(&file, "malloc");
            } else {
                assert_int_equal(err.kind, ERR_INTEGRITY);
                refused++;
            }
        }
        REQUIRE(pwrite(fd, whole.data + at, 4, (off_t)at) == 4);
    }
    assert_true(refused > 100 && accepted > 100);
}

static void a_program_takes_one_more_library(void **state)
{
    const struct scratch *scratch = *state;
    AUTO_BUFFER struct buffer attached = { 0 };
    struct span program, edited;
    struct elf_file before, after;
    struct error err;

    ASSERT_OK(file_read("/bin/sh", GIB, scratch->arena, &program, NULL, &err));
    ASSERT_OK(elf_add_needed(program, "/opt/stub.so", scratch->arena, &edited, &err));

    ASSERT_OK(read_bytes(program, scratch->arena, &before, &err));
    ASSERT_OK(read_bytes(edited, scratch->arena, &after, &err));
    assert_int_equal(after.needed.count, before.needed.count + 1);
    assert_string_equal(after.needed.items[before.needed.count], "/opt/stub.so");
    assert_int_equal(after.imports.count, before.imports.count);

    buffer_add(&attached, program.data, program.size);
    buffer_add(&attached, program.data, program.size);
    ASSERT_FAILS(elf_add_needed(buffer_span(&attached), "x", scratch->arena, &edited, &err),
                 ERR_INTEGRITY, "data attached");
    ASSERT_FAILS(
        elf_add_needed((struct span){ program.data, 100 }, "x", scratch->arena, &edited, &err),
        ERR_INTEGRITY, "no dynamic");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SCRATCH_TEST(a_real_library_is_read),
        SCRATCH_TEST(a_truncated_library_is_an_error),
        SCRATCH_TEST(any_word_of_the_tables_may_be_hostile),
        SCRATCH_TEST(a_program_takes_one_more_library),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
