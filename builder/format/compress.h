#pragma once

#include "base/io.h"

enum compression { COMPRESS_NONE, COMPRESS_GZIP, COMPRESS_ZSTD };

/* By the ending: .gz and .tgz, .zst and .tzst, else none. */
enum compression compression_for_name(const char *name);

/* Compresses on `jobs` threads, to bytes that do not depend on their number. */
struct compressor;

struct compressor *compressor_new(enum compression kind, unsigned jobs, struct sink output);
void compressor_release(struct compressor **compressor);
#define AUTO_COMPRESSOR CLEANUP(compressor_release)

struct sink compressor_sink(struct compressor *compressor);
MUST_CHECK bool compressor_finish(struct compressor *compressor, struct error *err);
