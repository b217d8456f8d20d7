#include "base/list.h"

#include <string.h>

#include "base/buffer.h"
#include "base/text.h"

void strings_add(struct arena *arena, struct strings *list, const char *text)
{
    VEC_PUSH(arena, list, text);
}

void strings_add_unique(struct arena *arena, struct strings *list, const char *text)
{
    if (!strings_contain(*list, text))
        strings_add(arena, list, text);
}

void strings_extend(struct arena *arena, struct strings *list, struct strings more)
{
    VEC_EACH (text, more)
        strings_add(arena, list, *text);
}

bool strings_contain(struct strings list, const char *text)
{
    VEC_EACH (item, list)
        if (text_equal(*item, text))
            return true;
    return false;
}

/* Serves pairs too, whose first member is the key. */
static int compare_strings(const void *a, const void *b)
{
    return strcmp(*(const char *const *)a, *(const char *const *)b);
}

void strings_sort(struct strings *list)
{
    size_t kept = 0;

    VEC_SORT(list, compare_strings);
    for (size_t i = 0; i < list->count; i++)
        if (kept == 0 || !text_equal(list->items[kept - 1], list->items[i]))
            list->items[kept++] = list->items[i];
    if (kept < list->count)
        list->items[kept] = NULL;
    list->count = kept;
}

char *strings_join(struct arena *arena, struct strings list, const char *separator)
{
    AUTO_BUFFER struct buffer joined = { 0 };

    for (size_t i = 0; i < list.count; i++)
        buffer_printf(&joined, "%s%s", i ? separator : "", list.items[i]);
    return buffer_copy(&joined, arena);
}

struct strings strings_split(struct arena *arena, const char *text, const char *separators)
{
    struct strings parts = { 0 };

    while (text && *(text += strspn(text, separators))) {
        size_t length = strcspn(text, separators);

        strings_add(arena, &parts, arena_copy(arena, text, length));
        text += length;
    }
    return parts;
}

const char *strings_nearest(struct strings candidates, const char *word)
{
    const char *nearest = NULL;
    size_t best = strlen(word) / 3 + 2;

    VEC_EACH (candidate, candidates) {
        size_t distance = text_distance(word, *candidate);

        if (distance < best) {
            best = distance;
            nearest = *candidate;
        }
    }
    return nearest;
}

void pairs_set(struct arena *arena, struct pairs *pairs, const char *key, const char *value)
{
    VEC_EACH (pair, *pairs) {
        if (text_equal(pair->key, key)) {
            pair->value = value;
            return;
        }
    }
    VEC_PUSH(arena, pairs, { key, value });
}

const char *pairs_get(struct pairs pairs, const char *key)
{
    VEC_EACH (pair, pairs)
        if (text_equal(pair->key, key))
            return pair->value;
    return NULL;
}

struct pairs pairs_copy(struct arena *arena, struct pairs pairs)
{
    struct pairs copy = { 0 };

    VEC_EACH (pair, pairs)
        VEC_PUSH(arena, &copy, *pair);
    return copy;
}

void pairs_sort(struct pairs *pairs)
{
    VEC_SORT(pairs, compare_strings);
}
