#pragma once

#include "base/buffer.h"
#include "base/error.h"
#include "base/vec.h"

/* YAML as a tree that remembers where each value was written. Scalars stay text, so 3.10 is not
 * 3.1. Merge keys are applied. An alias shares its anchor's node. */

enum yaml_kind { YAML_SCALAR, YAML_LIST, YAML_MAP };

struct yaml_member {
    const struct yaml_node *key, *value; /* the key is a scalar */
};

struct yaml_node {
    enum yaml_kind kind;
    const char *file;
    unsigned line, column; /* from 1 */

    const char *text; /* NULL unless it is a scalar */
    bool is_null;     /* nothing, `~` or `null`, unquoted */
    VEC(const struct yaml_node *) list;
    VEC(struct yaml_member) map; /* in the order written */
};

struct yaml_documents {
    VEC_OF(const struct yaml_node *);
};

/* Per document, with every alias counted as a copy of its anchor. */
enum { YAML_MAX_DEPTH = 64, YAML_MAX_NODES = 200000, YAML_MAX_TEXT = 16 << 20 };

/* One document that a person wrote, in UTF-8 or UTF-16. An empty file gives a null scalar. Errors
 * are ERR_RECIPE and start with "file:line:column: ". Tags and duplicate keys are errors. */
MUST_CHECK bool yaml_read(struct span text, const char *file, struct arena *arena,
                          const struct yaml_node **out, struct error *err);
/* Any number of documents that a program wrote. Tags are ignored, the last of two equal keys wins,
 * and errors are ERR_INTEGRITY. The caller caps the size of `text`. */
MUST_CHECK bool yaml_read_all(struct span text, const char *file, struct arena *arena,
                              struct yaml_documents *out, struct error *err);

/* These take NULL, and give NULL when the node is no map or lacks the key. */
const struct yaml_node *yaml_get(const struct yaml_node *map, const char *key);
/* NULL also for a null, a list or a map. */
const char *yaml_get_text(const struct yaml_node *map, const char *key);

/* "file:line:column" */
const char *yaml_place(const struct yaml_node *node, struct arena *arena);
/* Appends text as a scalar that reads back the same, in flow and block style alike. */
void yaml_add_scalar(struct buffer *out, const char *text);
