#include "base/map.h"

#include <string.h>

static size_t hash_key(const char *key)
{
    uint64_t hash = 0xcbf29ce484222325; /* FNV-1a */

    for (; *key; key++)
        hash = (hash ^ (unsigned char)*key) * 0x100000001b3;
    return (size_t)(hash ^ (hash >> 32));
}

static struct map_slot *find_slot(const struct map *map, const char *key)
{
    size_t mask = map->capacity - 1;
    size_t index = hash_key(key) & mask;

    while (map->slots[index].key && strcmp(map->slots[index].key, key) != 0)
        index = (index + 1) & mask;
    return &map->slots[index];
}

void *map_get(const struct map *map, const char *key)
{
    return map->capacity ? find_slot(map, key)->value : NULL;
}

static void grow(struct arena *arena, struct map *map)
{
    struct map old = *map;

    map->capacity = old.capacity ? old.capacity * 2 : 16;
    map->slots = arena_array(arena, map->capacity, sizeof *map->slots);
    for (size_t i = 0; i < old.capacity; i++)
        if (old.slots[i].key)
            *find_slot(map, old.slots[i].key) = old.slots[i];
}

void map_put(struct arena *arena, struct map *map, const char *key, const void *value)
{
    if (map->count * 4 >= map->capacity * 3)
        grow(arena, map);

    struct map_slot *slot = find_slot(map, key);
    if (!slot->key)
        map->count++;
    *slot = (struct map_slot){ key, (void *)value };
}

bool map_add(struct arena *arena, struct map *map, const char *key)
{
    if (map_get(map, key))
        return false;
    map_put(arena, map, key, key);
    return true;
}

struct strings map_keys(struct arena *arena, const struct map *map)
{
    struct strings keys = { 0 };

    for (size_t i = 0; i < map->capacity; i++)
        if (map->slots[i].key)
            strings_add(arena, &keys, map->slots[i].key);
    strings_sort(&keys);
    return keys;
}
