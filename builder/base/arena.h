#pragma once

#include "base/macros.h"

/* Memory that is freed all at once. Not thread-safe: a worker fills an arena of its own, which
 * the caller then adopts. Running out of memory aborts, so cap sizes that come from input. */
struct arena;

#define NEVER_NULL __attribute__((returns_nonnull))

NEVER_NULL struct arena *arena_new(void);
void arena_release(struct arena **arena);
#define AUTO_ARENA CLEANUP(arena_release)

/* A new arena that is freed with its parent, for handing to another thread. */
NEVER_NULL struct arena *arena_child(struct arena *parent);

/* Zeroed, and aligned for any type. */
NEVER_NULL void *arena_alloc(struct arena *arena, size_t size);
NEVER_NULL void *arena_array(struct arena *arena, size_t count, size_t size);
#define ARENA_NEW(arena, type) ((type *)arena_alloc((arena), sizeof(type)))

/* Copies end in a NUL. arena_strdup() passes NULL through. */
NEVER_NULL char *arena_copy(struct arena *arena, const void *data, size_t size);
char *arena_strdup(struct arena *arena, const char *text);
NEVER_NULL PRINTF(2) char *arena_printf(struct arena *arena, const char *fmt, ...);

/* realloc() that aborts with a message instead of failing. */
NEVER_NULL void *memory_resize(void *memory, size_t size);
