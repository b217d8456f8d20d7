#pragma once

#include "base/list.h"

struct map_slot {
    const char *key;
    void *value;
};

/* A hash table from strings to pointers, in an arena. A zeroed one is empty. Keys are not
 * copied. */
struct map {
    struct map_slot *slots;
    size_t count, capacity;
};

/* NULL when the key is absent. */
void *map_get(const struct map *map, const char *key);
void map_put(struct arena *arena, struct map *map, const char *key, const void *value);
/* For a map used as a set: true when the key was not there before. */
bool map_add(struct arena *arena, struct map *map, const char *key);
/* Sorted bytewise. */
struct strings map_keys(struct arena *arena, const struct map *map);
