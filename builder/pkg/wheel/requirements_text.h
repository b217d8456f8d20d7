#pragma once

#include "base/buffer.h"
#include "base/error.h"
#include "base/list.h"

/* A line of a requirements file with its continuations joined and its comment dropped. */
struct requirements_line {
    const char *text; /* trimmed, and never empty */
    unsigned number;
};

struct requirements_lines {
    VEC_OF(struct requirements_line);
};

/* Takes UTF-8, or UTF-16 with a byte order mark as PowerShell writes it, and any line ends. */
MUST_CHECK bool requirements_text_split(struct span content, struct arena *arena,
                                        struct requirements_lines *out, struct error *err);
/* Splits options as a shell would, at spaces outside quotes. */
MUST_CHECK bool requirements_text_words(const char *text, struct arena *arena, struct strings *out,
                                        struct error *err);
/* Replaces each ${NAME} that the environment sets. */
const char *requirements_text_expand(struct arena *arena, const char *text);
