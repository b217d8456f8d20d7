#pragma once

#include "base/digest.h"

/* HOST[:PORT]/REPOSITORY[:TAG][@sha256:HEX], checked against the distribution specification's
 * grammar, so that every part is safe in a URL. */
struct reference {
    const char *registry, *repository;
    const char *tag; /* NULL only with a digest */
    bool has_digest;
    struct digest digest;
};

/* The registry must be named: a mistyped file name never becomes a request to Docker Hub. */
MUST_CHECK bool reference_parse(const char *text, struct arena *arena, struct reference *out,
                                struct error *err);
const char *reference_format(const struct reference *reference, struct arena *arena);

/* Any text as a repository's name: "My Recipe" gives "my-recipe". */
const char *reference_repository_for(const char *text, struct arena *arena);
/* Whether HOST[:PORT] is this machine, judged by the text alone. */
bool reference_is_loopback(const char *host);
