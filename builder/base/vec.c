#include "base/vec.h"

#include <stdlib.h>
#include <string.h>

void *vec_grow(struct arena *arena, void *items, size_t count, size_t *capacity, size_t size)
{
    if (items && count + 2 <= *capacity) {
        memset((char *)items + count * size, 0, 2 * size);
        return items;
    }
    *capacity = count < 2 ? 4 : count * 2;

    void *grown = arena_array(arena, *capacity, size);
    if (items)
        memcpy(grown, items, count * size);
    return grown;
}

void vec_sort(void *items, size_t count, size_t size, int (*compare)(const void *, const void *))
{
    if (count > 1)
        qsort(items, count, size, compare);
}
