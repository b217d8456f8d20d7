#include "format/yaml.h"

#include <string.h>
#include <yaml.h>

#include "base/map.h"
#include "base/text.h"

/* A node, and what it would cost to copy with its aliases expanded. */
struct value {
    const struct yaml_node *node;
    size_t nodes, bytes;
    unsigned height;
};

struct loader {
    yaml_parser_t parser;
    yaml_event_t event;
    struct span text;
    const char *file;
    bool strict;
    struct arena *arena;
    struct map anchors;
    size_t nodes, bytes;
};

static void loader_release(struct loader *loader)
{
    yaml_event_delete(&loader->event);
    yaml_parser_delete(&loader->parser);
}

static bool fail_at(const struct loader *loader, yaml_mark_t mark, const char *message,
                    struct error *err)
{
    return error_set(err, loader->strict ? ERR_RECIPE : ERR_INTEGRITY, "%s:%zu:%zu: %s",
                     loader->file, mark.line + 1, mark.column + 1, message);
}

static bool fail(const struct loader *loader, const char *message, struct error *err)
{
    return fail_at(loader, loader->event.start_mark, message, err);
}

static yaml_mark_t mark_of_offset(struct span text, size_t offset)
{
    yaml_mark_t mark = { 0 };

    for (size_t i = 0; i < offset && i < text.size; i++) {
        mark.column = text.data[i] == '\n' ? 0 : mark.column + 1;
        mark.line += text.data[i] == '\n';
    }
    return mark;
}

static bool is_indented_with_tab(struct span text, size_t line)
{
    size_t i = 0;

    for (; i < text.size && line > 0; i++)
        line -= text.data[i] == '\n';
    while (i < text.size && (text.data[i] == ' ' || text.data[i] == '\0'))
        i++;
    return i < text.size && text.data[i] == '\t';
}

static bool explain_syntax(const struct loader *loader, struct error *err)
{
    const yaml_parser_t *parser = &loader->parser;
    const char *problem = parser->problem ? parser->problem : "unreadable YAML";

    if (parser->error == YAML_READER_ERROR)
        return fail_at(
            loader, mark_of_offset(loader->text, parser->problem_offset),
            arena_printf(loader->arena, "%s\nSave the file as plain UTF-8 text.", problem), err);
    if (is_indented_with_tab(loader->text, parser->problem_mark.line))
        return fail_at(loader, parser->problem_mark,
                       "this line is indented with a tab\nYAML allows only spaces there.", err);
    const char *odd_space = memmem(loader->text.data, loader->text.size, "\u00a0", 2);
    if (odd_space) {
        yaml_mark_t mark = mark_of_offset(loader->text, (size_t)(odd_space - loader->text.data));

        if (parser->problem_mark.line - mark.line <= 1)
            return fail_at(loader, mark,
                           "this is a no-break space, as in text copied from a web page\n"
                           "Type a plain space in its place.",
                           err);
    }
    if (parser->context)
        problem = arena_printf(loader->arena, "%s, %s that starts on line %zu", problem,
                               parser->context, parser->context_mark.line + 1);
    if (strstr(problem, "mapping values are not allowed"))
        problem = arena_printf(
            loader->arena, "%s\nCheck the indentation, and quote text that holds ': '.", problem);
    else if (strstr(problem, "block scalar") || strstr(problem, "scanning an alias") ||
             strstr(problem, "cannot start any token"))
        problem = arena_printf(loader->arena, "%s\nQuote text that starts with one of > | * %% @ `",
                               problem);
    return fail_at(loader, parser->problem_mark, problem, err);
}

static bool advance(struct loader *loader, struct error *err)
{
    yaml_event_delete(&loader->event);
    return yaml_parser_parse(&loader->parser, &loader->event) || explain_syntax(loader, err);
}

static bool charge(struct loader *loader, size_t nodes, size_t bytes, unsigned depth,
                   struct error *err)
{
    loader->nodes += nodes;
    loader->bytes += bytes;
    if (depth > YAML_MAX_DEPTH)
        return fail(loader,
                    arena_printf(loader->arena, "nested more than %d levels deep", YAML_MAX_DEPTH),
                    err);
    if (loader->nodes > YAML_MAX_NODES || loader->bytes > YAML_MAX_TEXT)
        return fail(loader,
                    arena_printf(loader->arena,
                                 "too large: more than %d values or %d MiB, with aliases expanded",
                                 YAML_MAX_NODES, YAML_MAX_TEXT >> 20),
                    err);
    return true;
}

static bool load_value(struct loader *loader, unsigned depth, struct value *out, struct error *err);

static bool load_alias(struct loader *loader, unsigned depth, struct value *out, struct error *err)
{
    const char *name = (const char *)loader->event.data.alias.anchor;
    const struct value *anchored = map_get(&loader->anchors, name);

    if (!anchored)
        return fail(loader,
                    arena_printf(loader->arena,
                                 "no anchor '&%s' is complete before this alias\n"
                                 "Quote text that starts with '*'.",
                                 name),
                    err);
    *out = *anchored;
    return charge(loader, out->nodes, out->bytes, depth + out->height, err);
}

static bool load_scalar(struct loader *loader, struct yaml_node *node, struct error *err)
{
    size_t size = loader->event.data.scalar.length;
    const char *text = arena_copy(loader->arena, loader->event.data.scalar.value, size);

    if (strlen(text) != size)
        return fail(loader, "text may not hold a NUL", err);
    node->text = text;
    node->is_null = loader->event.data.scalar.style == YAML_PLAIN_SCALAR_STYLE &&
                    (size == 0 || text_equal(text, "~") || text_equal(text, "null") ||
                     text_equal(text, "Null") || text_equal(text, "NULL"));
    return charge(loader, 0, size, 0, err);
}

static bool load_child(struct loader *loader, unsigned depth, struct value *parent,
                       const struct yaml_node **out, struct error *err)
{
    struct value child = { 0 };

    if (!load_value(loader, depth + 1, &child, err))
        return false;
    if (child.height >= parent->height)
        parent->height = child.height + 1;
    *out = child.node;
    return true;
}

static bool load_list(struct loader *loader, unsigned depth, struct yaml_node *node,
                      struct value *value, struct error *err)
{
    node->kind = YAML_LIST;
    while (advance(loader, err)) {
        if (loader->event.type == YAML_SEQUENCE_END_EVENT)
            return true;
        if (!load_child(loader, depth, value, VEC_ADD(loader->arena, &node->list), err))
            return false;
    }
    return false;
}

static yaml_mark_t mark_of(const struct yaml_node *node)
{
    return (yaml_mark_t){ .line = node->line - 1, .column = node->column - 1 };
}

/* A map's own keys win over merged ones, and earlier merges over later ones. */
static bool apply_merge(struct loader *loader, const struct yaml_node *source, struct map *seen,
                        struct yaml_node *node, struct error *err)
{
    if (source->kind == YAML_SCALAR)
        return fail_at(loader, mark_of(source), "'<<' merges a map or a list of maps", err);
    VEC_EACH (item, source->list) {
        if (!apply_merge(loader, *item, seen, node, err))
            return false;
    }
    VEC_EACH (member, source->map) {
        if (map_add(loader->arena, seen, member->key->text))
            VEC_PUSH(loader->arena, &node->map, *member);
    }
    return true;
}

static bool load_map(struct loader *loader, unsigned depth, struct yaml_node *node,
                     struct value *value, struct error *err)
{
    struct map seen = { 0 };
    struct yaml_node merges = { .kind = YAML_LIST };

    node->kind = YAML_MAP;
    while (advance(loader, err)) {
        struct yaml_member member;

        if (loader->event.type == YAML_MAPPING_END_EVENT)
            return apply_merge(loader, &merges, &seen, node, err);
        if (!load_child(loader, depth, value, &member.key, err) || !advance(loader, err) ||
            !load_child(loader, depth, value, &member.value, err))
            return false;
        if (member.key->kind != YAML_SCALAR)
            return fail_at(loader, mark_of(member.key),
                           "a key must be text\nQuote text that starts with '{' or '['.", err);
        if (text_equal(member.key->text, "<<")) {
            VEC_PUSH(loader->arena, &merges.list, member.value);
            continue;
        }
        const struct yaml_node *earlier = map_get(&seen, member.key->text);
        if (earlier && loader->strict)
            return fail_at(loader, mark_of(member.key),
                           arena_printf(loader->arena,
                                        "duplicate key '%s', first given on line %u\n"
                                        "Join the two, or remove one.",
                                        earlier->text, earlier->line),
                           err);
        map_put(loader->arena, &seen, member.key->text, member.key);
        VEC_PUSH(loader->arena, &node->map, member);
    }
    return false;
}

/* Reads the value that starts with the current event. */
static bool load_value(struct loader *loader, unsigned depth, struct value *out, struct error *err)
{
    const yaml_event_t *event = &loader->event;
    yaml_event_type_t type = event->type;

    if (type == YAML_ALIAS_EVENT)
        return load_alias(loader, depth, out, err);

    /* Scalars, lists and maps all start with their anchor and tag. */
    const char *anchor = arena_strdup(loader->arena, (const char *)event->data.scalar.anchor);
    struct yaml_node *node = ARENA_NEW(loader->arena, struct yaml_node);
    struct value value = { .node = node, .nodes = loader->nodes, .bytes = loader->bytes };

    if (event->data.scalar.tag && loader->strict)
        return fail(loader, "YAML tags are not supported\nQuote text that starts with '!'.", err);
    node->file = loader->file;
    node->line = (unsigned)event->start_mark.line + 1;
    node->column = (unsigned)event->start_mark.column + 1;
    if (!charge(loader, 1, 0, depth, err))
        return false;
    if (type == YAML_SCALAR_EVENT && !load_scalar(loader, node, err))
        return false;
    if (type == YAML_SEQUENCE_START_EVENT && !load_list(loader, depth, node, &value, err))
        return false;
    if (type == YAML_MAPPING_START_EVENT && !load_map(loader, depth, node, &value, err))
        return false;
    value.nodes = loader->nodes - value.nodes;
    value.bytes = loader->bytes - value.bytes;
    if (anchor) {
        struct value *kept = ARENA_NEW(loader->arena, struct value);

        *kept = value;
        map_put(loader->arena, &loader->anchors, anchor, kept);
    }
    *out = value;
    return true;
}

static bool load_documents(struct span text, const char *file, bool strict, struct arena *arena,
                           struct yaml_documents *out, struct error *err)
{
    CLEANUP(loader_release)
    struct loader loader = {
        .text = text, .file = arena_strdup(arena, file), .strict = strict, .arena = arena
    };
    struct yaml_documents documents = { 0 };

    if (!yaml_parser_initialize(&loader.parser))
        return error_set(err, ERR_SYSTEM, "%s: out of memory", file);
    yaml_parser_set_input_string(&loader.parser,
                                 (const unsigned char *)(text.size ? text.data : ""), text.size);
    while (advance(&loader, err)) {
        struct value value;

        if (loader.event.type == YAML_STREAM_END_EVENT) {
            *out = documents;
            return true;
        }
        if (loader.event.type != YAML_DOCUMENT_START_EVENT)
            continue;
        loader.anchors = (struct map){ 0 };
        if (!strict)
            loader.nodes = loader.bytes = 0;
        if (!advance(&loader, err) || !load_value(&loader, 0, &value, err))
            return false;
        if (value.node->is_null)
            continue;
        if (strict && documents.count > 0)
            return fail_at(&loader, mark_of(value.node),
                           "a second document starts here\nRemove the '---' line above it.", err);
        VEC_PUSH(arena, &documents, value.node);
    }
    return false;
}

bool yaml_read(struct span text, const char *file, struct arena *arena,
               const struct yaml_node **out, struct error *err)
{
    struct yaml_documents documents;

    if (!load_documents(text, file, true, arena, &documents, err))
        return false;
    if (documents.count > 0) {
        *out = documents.items[0];
        return true;
    }
    struct yaml_node *empty = ARENA_NEW(arena, struct yaml_node);
    *empty = (struct yaml_node){
        .file = arena_strdup(arena, file), .line = 1, .column = 1, .text = "", .is_null = true
    };
    *out = empty;
    return true;
}

bool yaml_read_all(struct span text, const char *file, struct arena *arena,
                   struct yaml_documents *out, struct error *err)
{
    return load_documents(text, file, false, arena, out, err);
}

const struct yaml_node *yaml_get(const struct yaml_node *map, const char *key)
{
    for (size_t i = map ? map->map.count : 0; i > 0; i--) {
        if (text_equal(map->map.items[i - 1].key->text, key))
            return map->map.items[i - 1].value;
    }
    return NULL;
}

const char *yaml_get_text(const struct yaml_node *map, const char *key)
{
    const struct yaml_node *node = yaml_get(map, key);

    return node && !node->is_null ? node->text : NULL;
}

const char *yaml_place(const struct yaml_node *node, struct arena *arena)
{
    return arena_printf(arena, "%s:%u:%u", node->file, node->line, node->column);
}

/* The escape for a character that YAML forbids, or takes for the end of a line. */
static const struct pair *find_escape(const char *text)
{
    static const struct pair escapes[] = {
        { "\"", "\\\"" },
        { "\\", "\\\\" },
        { "\n", "\\n" },
        { "\xe2\x80\xa8", "\\u2028" },
        { "\xe2\x80\xa9", "\\u2029" },
        { "\xef\xbf\xbe", "\\ufffe" },
        { "\xef\xbf\xbf", "\\uffff" },
    };

    for (size_t i = 0; i < COUNT_OF(escapes); i++) {
        if (*text == *escapes[i].key && text_starts(text, escapes[i].key))
            return &escapes[i];
    }
    return NULL;
}

void yaml_add_scalar(struct buffer *out, const char *text)
{
    buffer_add_char(out, '"');
    while (*text) {
        const unsigned char *bytes = (const unsigned char *)text;
        const struct pair *escape = find_escape(text);
        bool is_high_control = bytes[0] == 0xc2 && bytes[1] >= 0x80 && bytes[1] < 0xa0;

        if (escape)
            buffer_add_text(out, escape->value);
        else if (is_high_control || bytes[0] < ' ' || bytes[0] == 0x7f)
            buffer_printf(out, "\\x%02x", bytes[is_high_control]);
        else
            buffer_add_char(out, *text);
        text += escape ? strlen(escape->key) : 1U + is_high_control;
    }
    buffer_add_char(out, '"');
}
