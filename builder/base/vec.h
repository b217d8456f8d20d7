#pragma once

#include "base/arena.h"

/* A growing array in an arena. A zeroed one is empty. Growing moves the items.
 *
 *     struct steps { VEC_OF(struct step); };
 *     VEC(int) numbers = { 0 };
 */
// NOLINTBEGIN(bugprone-macro-parentheses): a type cannot be put in parentheses
#define VEC_OF(type)                                                                               \
    type *items;                                                                                   \
    size_t count, capacity
#define VEC(type)                                                                                  \
    struct {                                                                                       \
        VEC_OF(type);                                                                              \
    }

/* Declares `item`, a pointer to each element in turn. */
#define VEC_EACH(item, vec)                                                                        \
    for (__typeof__((vec).items + 0) item = (vec).items; item && item < (vec).items + (vec).count; \
         item++)
// NOLINTEND(bugprone-macro-parentheses)

/* Appends a zeroed element and gives its address. */
#define VEC_ADD(arena, vec)                                                                        \
    ((vec)->items =                                                                                \
         vec_grow((arena), (vec)->items, (vec)->count, &(vec)->capacity, sizeof *(vec)->items),    \
     &(vec)->items[(vec)->count++])

#define VEC_PUSH(arena, vec, ...)                                                                  \
    do {                                                                                           \
        __typeof__(*(vec)->items) pushed_ = __VA_ARGS__;                                           \
        *VEC_ADD(arena, vec) = pushed_;                                                            \
    } while (0)

#define VEC_SORT(vec, compare) vec_sort((vec)->items, (vec)->count, sizeof *(vec)->items, compare)

/* Always leaves a zeroed element after the last, so a list of pointers ends in NULL. */
NEVER_NULL void *vec_grow(struct arena *arena, void *items, size_t count, size_t *capacity,
                          size_t size);
void vec_sort(void *items, size_t count, size_t size, int (*compare)(const void *, const void *));
