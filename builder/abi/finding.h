#pragma once

#include "base/map.h"
#include "format/json.h"
#include "recipe/recipe.h"

enum severity {
    SEVERITY_NONE, /* not worth reporting */
    SEVERITY_NOTE,
    SEVERITY_WARNING, /* can fail */
    SEVERITY_ERROR,   /* will fail */
};

struct finding {
    const char *rule;
    enum severity severity;
    const char *file, *package;
    const char *cause; /* a short title, shared by all findings that one change would cure */
    const char *message, *fix;
    const char *program; /* with `order`: a process that shows it */
    struct strings order;
};

/* A zeroed one is empty. */
struct findings {
    VEC_OF(struct finding);
    struct map seen;
};

/* Keeps one finding for each rule, file and cause: the first of the most severe. */
void findings_add(struct arena *arena, struct findings *findings, struct finding finding);
/* Appends them to a JSON array, the most severe first and with each cause's together. */
void findings_to_json(struct findings *findings, json_t *array);

/* The rest work on that array, which is what is stored and reported. */
size_t findings_count(const json_t *array, const char *severity);
/* Makes each finding that a waiver names a note, with the reason under "waived". */
void findings_waive(json_t *array, const struct abi_section *abi);
/* Paragraphs for people, one for each cause, and a line of counts. */
const char *findings_describe(const json_t *array, bool with_notes, struct arena *arena);
