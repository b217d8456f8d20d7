#include "support/testing.h"

#include "base/process.h"
#include "format/compress.h"
#include "format/reader.h"

static struct span sample(size_t size, struct arena *arena)
{
    char *data = arena_alloc(arena, size + 1);
    uint32_t state = 1;

    for (size_t i = 0; i < size; i++) {
        state = state * 1103515245 + 12345;
        data[i] = (char)(i % 4096 < 64 ? state >> 24 : i % 7);
    }
    return (struct span){ data, size };
}

static struct span compress(struct span input, enum compression kind, unsigned jobs, size_t piece,
                            struct arena *arena)
{
    AUTO_BUFFER struct buffer packed = { 0 };
    AUTO_COMPRESSOR struct compressor *compressor =
        compressor_new(kind, jobs, sink_to_buffer(&packed));
    struct error err;

    for (size_t done = 0; done < input.size; done += piece) {
        size_t size = input.size - done < piece ? input.size - done : piece;

        ASSERT_OK(sink_write(compressor_sink(compressor), input.data + done, size, &err));
    }
    ASSERT_OK(compressor_finish(compressor, &err));
    return (struct span){ buffer_copy(&packed, arena), packed.size };
}

static void assert_same(struct span a, struct span b)
{
    assert_int_equal(a.size, b.size);
    assert_memory_equal(a.data, b.data, a.size);
}

static void check_against(const char *program, enum compression kind)
{
    /* Empty, small, exactly one batch of gzip blocks, and into a second. */
    static const size_t sizes[] = { 0, 1000, 16 * MIB, 17 * MIB + 1 };

    for (size_t i = 0; i < COUNT_OF(sizes); i++) {
        AUTO_ARENA struct arena *arena = arena_new();
        struct span input = sample(sizes[i], arena);
        struct process_spec spec = { .argv = STRINGS(process_find(arena, program), "-dc"),
                                     .input = compress(input, kind, 1, 9999, arena) };
        struct process_result result;
        struct error err;

        assert_same(compress(input, kind, 5, MIB, arena), spec.input);
        ASSERT_OK(process_run(&spec, arena, &result, &err));
        assert_int_equal(result.status, 0);
        assert_same(result.output, input);
    }
}

static void gzip_reads_what_any_job_count_writes_alike(void **state)
{
    (void)state;
    check_against("gzip", COMPRESS_GZIP);
}

static void zstd_reads_what_any_job_count_writes_alike(void **state)
{
    (void)state;
    check_against("zstd", COMPRESS_ZSTD);
}

static void a_stream_that_unpacks_beyond_its_limit_is_refused(void **state)
{
    AUTO_ARENA struct arena *arena = arena_new();
    AUTO_READER struct reader *reader = NULL;
    struct span packed = compress(sample(4 * MIB, arena), COMPRESS_ZSTD, 1, MIB, arena), content;
    struct error err;

    (void)state;
    ASSERT_OK(reader_open_memory(packed, READER_STREAM, &reader, &err));
    ASSERT_FAILS(reader_read_all(reader, MIB, arena, &content, &err), ERR_INTEGRITY,
                 "limit of 1.0 MB");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(gzip_reads_what_any_job_count_writes_alike),
        cmocka_unit_test(zstd_reads_what_any_job_count_writes_alike),
        cmocka_unit_test(a_stream_that_unpacks_beyond_its_limit_is_refused),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
