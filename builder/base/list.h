#pragma once

#include "base/vec.h"

/* Lists of strings, and of named strings. They point at their text and do not copy it. */
struct strings {
    VEC_OF(const char *);
};

/* A fixed list that lives as long as the enclosing block: STRINGS("dpkg", "--audit"). */
#define STRINGS(...)                                                                               \
    ((struct strings){ .items = (const char *[]){ __VA_ARGS__, NULL },                             \
                       .count = sizeof((const char *[]){ __VA_ARGS__ }) / sizeof(const char *) })

void strings_add(struct arena *arena, struct strings *list, const char *text);
void strings_add_unique(struct arena *arena, struct strings *list, const char *text);
void strings_extend(struct arena *arena, struct strings *list, struct strings more);
bool strings_contain(struct strings list, const char *text);
/* Bytewise, dropping duplicates. */
void strings_sort(struct strings *list);
char *strings_join(struct arena *arena, struct strings list, const char *separator);
/* Splits at any of the separator characters and drops empty parts. NULL gives an empty list. */
struct strings strings_split(struct arena *arena, const char *text, const char *separators);
/* The candidate that `word` is most likely a misspelling of, or NULL. */
const char *strings_nearest(struct strings candidates, const char *word);

struct pair {
    const char *key, *value;
};

/* Keeps the order in which keys were first set. */
struct pairs {
    VEC_OF(struct pair);
};

void pairs_set(struct arena *arena, struct pairs *pairs, const char *key, const char *value);
const char *pairs_get(struct pairs pairs, const char *key);
struct pairs pairs_copy(struct arena *arena, struct pairs pairs);
void pairs_sort(struct pairs *pairs);
