#include "recipe/decode.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

#include "base/text.h"
#include "fs/file.h"
#include "fs/path.h"

#define MAX_FILE_BYTES (64 * MIB)
#define MAX_YAML_BYTES (2 * MIB)
#define MAX_WORK (128 * MIB)
enum { VALUE_COST = 128, MAX_CHOICES_SHOWN = 40 };

/* One step of "steps[1].timeout", on the stack of the call that took it. */
struct field_path {
    const struct field_path *parent;
    const char *key; /* NULL for an index */
    size_t index;
};

struct any_list {
    VEC_OF(char);
};

static void add_path(struct buffer *out, const struct field_path *path)
{
    if (!path)
        return;
    add_path(out, path->parent);
    if (path->key)
        buffer_printf(out, "%s%s", path->parent ? "." : "", path->key);
    else
        buffer_printf(out, "[%zu]", path->index);
}

static bool locate(const struct decoder *decoder, const struct yaml_node *node, struct error *err)
{
    AUTO_BUFFER struct buffer path = { 0 };

    add_path(&path, decoder->path);
    err->kind = ERR_RECIPE;
    return error_wrap(err, "%s%s%s", yaml_place(node, decoder->arena), path.size ? ": " : "",
                      buffer_text(&path));
}

void decode_report(const struct decoder *decoder, const struct yaml_node *node, struct error *err,
                   const char *fmt, ...)
{
    char message[sizeof err->text / 2];
    va_list arguments;

    va_start(arguments, fmt);
    (void)vsnprintf(message, sizeof message, fmt, arguments);
    va_end(arguments);
    error_format(err, ERR_RECIPE, "%s", message);
    locate(decoder, node, err);
}

void decode_suggest(struct arena *arena, struct strings choices, const char *word,
                    struct error *err)
{
    const char *nearest = strings_nearest(choices, word);

    if (nearest)
        error_append(err, "Did you mean '%s'?", nearest);
    else if (choices.count > 0 && choices.count <= MAX_CHOICES_SHOWN)
        error_append(err, "The choices are: %s.", strings_join(arena, choices, ", "));
}

/* Aliases, `extends` and the matrix multiply each other, so their product has a limit too. */
bool decode_charge(struct decoder *decoder, const struct yaml_node *node, size_t bytes,
                   struct error *err)
{
    decoder->files->work += VALUE_COST + bytes;
    if (decoder->files->work > MAX_WORK)
        return decode_fail(decoder, node, err,
                           "the recipe is too large: over all of its variants it needs more than "
                           "%d MiB",
                           (int)(MAX_WORK / MIB));
    return true;
}

static struct strings keys_of(struct arena *arena, struct pairs pairs)
{
    struct strings keys = { 0 };

    VEC_EACH (pair, pairs) {
        strings_add(arena, &keys, pair->key);
    }
    return keys;
}

static bool refuse_shape(const struct decoder *decoder, const struct yaml_node *node,
                         struct error *err)
{
    if (node->kind == YAML_LIST)
        return decode_fail(decoder, node, err,
                           "expected one value, found a list\nQuote text that starts with '['.");
    return decode_fail(
        decoder, node, err,
        "expected text, found a map\nQuote text that holds ': ' or starts with '{'.");
}

bool decode_text(struct decoder *decoder, const struct yaml_node *node, const char **out,
                 struct error *err)
{
    AUTO_BUFFER struct buffer text = { 0 };
    const char *rest = node->text;

    if (!rest)
        return refuse_shape(decoder, node, err);
    if (!decode_charge(decoder, node, strlen(rest), err))
        return false;
    /* Any other $(...) is the shell's. */
    for (const char *start; (start = strstr(rest, "$("));) {
        size_t size = strcspn(start + 2, "$() \n");
        const char *name = arena_copy(decoder->arena, start + 2, size);
        bool closed = start[2 + size] == ')';
        const char *value = closed ? pairs_get(decoder->variables, name) : NULL;

        if (!value && text_starts(name, "matrix.")) {
            decode_report(decoder, node, err,
                          closed ? "the matrix has no '%s'" : "'$(%s' lacks its ')'", name);
            if (closed)
                decode_suggest(decoder->arena, keys_of(decoder->arena, decoder->variables), name,
                               err);
            return false;
        }
        if (!decode_charge(decoder, node, value ? strlen(value) : 0, err))
            return false;
        buffer_add(&text, rest, (size_t)(start - rest));
        buffer_add_text(&text, value ? value : "$(");
        rest = start + 2 + (value ? size + 1 : 0);
    }
    *out = text.data ? arena_printf(decoder->arena, "%s%s", text.data, rest) : rest;
    return true;
}

struct yaml_documents decode_items(struct arena *arena, const struct yaml_node *node)
{
    struct yaml_documents items = { 0 };

    if (node && node->kind == YAML_LIST)
        return (struct yaml_documents){ .items = node->list.items, .count = node->list.count };
    if (node && !node->is_null)
        VEC_PUSH(arena, &items, node);
    return items;
}

const struct yaml_node *decode_unwrap(const struct yaml_node *item)
{
    static const char *const keys[] = { "name", "value", "run", "url", "path" };

    if (item->map.count != (yaml_get(item, "when") ? 2 : 1))
        return item;
    for (size_t i = 0; i < COUNT_OF(keys); i++) {
        if (yaml_get(item, keys[i]))
            return yaml_get(item, keys[i]);
    }
    return item;
}

static bool test_key(struct decoder *decoder, struct yaml_member member, bool *out_holds,
                     struct error *err)
{
    const char *key = member.key->text;
    bool is_arch = text_equal(key, "arch");
    const char *actual = pairs_get(decoder->variant, key);
    struct yaml_documents values = decode_items(decoder->arena, member.value);

    if (!is_arch && !actual) {
        struct strings keys = keys_of(decoder->arena, decoder->variant);

        strings_add(decoder->arena, &keys, "arch");
        decode_report(decoder, member.key, err, "'%s' is neither 'arch' nor a key of the matrix",
                      key);
        decode_suggest(decoder->arena, keys, key, err);
        return false;
    }
    *out_holds = false;
    VEC_EACH (value, values) {
        const char *text = NULL;

        if (!decode_text(decoder, *value, &text, err))
            return false;
        if (is_arch && !arch_find(text))
            return decode_fail(decoder, *value, err,
                               "unknown architecture '%s'\nUse aarch64 or x86_64.", text);
        if (is_arch ? arch_find(text) == decoder->arch : text_equal(text, actual))
            *out_holds = true;
    }
    return true;
}

bool decode_condition(struct decoder *decoder, const struct yaml_node *condition, bool *out_holds,
                      struct error *err)
{
    if (condition->kind != YAML_MAP)
        return decode_fail(decoder, condition, err,
                           "a condition is a map, such as {arch: aarch64}");
    *out_holds = true;
    VEC_EACH (member, condition->map) {
        bool holds = false;

        if (!test_key(decoder, *member, &holds, err))
            return false;
        *out_holds = *out_holds && holds;
    }
    return true;
}

static bool is_allowed(const struct decoder *decoder, const struct field *field)
{
    return !decoder->dir || !(field->flags & FIELD_PRESET_ONLY);
}

static bool decode_member(struct decoder *decoder, const struct field *fields,
                          struct yaml_member member, char *record, struct error *err)
{
    const struct field *field = fields;

    while (field->key && !(text_equal(field->key, member.key->text) && is_allowed(decoder, field)))
        field++;
    if (!field->key) {
        struct strings keys = { 0 };

        for (field = fields; field->key; field++) {
            if (is_allowed(decoder, field))
                strings_add(decoder->arena, &keys, field->key);
        }
        decode_report(decoder, member.key, err, "unknown key '%s'", member.key->text);
        decode_suggest(decoder->arena, keys, member.key->text, err);
        return false;
    }
    bool is_list = field->flags & (FIELD_LIST | FIELD_WORDS);
    bool read_elsewhere = !field->type->parse && !field->type->decode && !field->type->fields;
    if (read_elsewhere || (member.value->is_null && !is_list && field->type->parse))
        return true;

    struct field_path path = { .parent = decoder->path, .key = field->key };
    struct decoder inner = *decoder;

    inner.path = &path;
    if (is_list)
        return decode_list(&inner, field->type, field->flags, member.value, record + field->offset,
                           err);
    return decode_value(&inner, field->type, member.value, record + field->offset, err);
}

static bool decode_record(struct decoder *decoder, const struct type *type,
                          const struct yaml_node *node, void *slot, struct error *err)
{
    bool is_item = decoder->path && !decoder->path->key;

    if (node->kind != YAML_MAP && !node->is_null)
        return decode_fail(decoder, node, err, "expected a map with keys such as '%s', found %s",
                           type->fields[0].key, node->text ? "text" : "a list");
    VEC_EACH (member, node->map) {
        const char *key = member->key->text;

        /* Keys that start with "x-" are a place for anchors. */
        if (is_item ? text_equal(key, "when") : !decoder->path && text_starts(key, "x-"))
            continue;
        if (!decode_member(decoder, type->fields, *member, slot, err))
            return false;
    }
    for (const struct field *field = type->fields; field->key; field++) {
        const struct yaml_node *value = yaml_get(node, field->key);

        if ((field->flags & FIELD_REQUIRED) && (!value || value->is_null))
            return decode_fail(decoder, node, err, "'%s' is missing\n%s: %s.", field->key,
                               field->key, field->summary);
    }
    return !type->finish || type->finish(decoder, node, slot, err);
}

bool decode_value(struct decoder *decoder, const struct type *type, const struct yaml_node *node,
                  void *slot, struct error *err)
{
    const char *text = NULL;

    if (!decode_charge(decoder, node, type->size, err))
        return false;
    if (type->fields)
        return decode_record(decoder, type, node, slot, err);
    if (type->decode)
        return type->decode(decoder, node, slot, err);
    return decode_text(decoder, node, &text, err) &&
           (type->parse(decoder, text, slot, err) || locate(decoder, node, err));
}

static void *add_item(struct arena *arena, const struct type *type, struct any_list *list)
{
    if (type->size == 0)
        return list;
    list->items = vec_grow(arena, list->items, list->count, &list->capacity, type->size);
    return list->items + type->size * list->count++;
}

static bool decode_words(struct decoder *decoder, const struct type *type,
                         const struct yaml_node *node, struct any_list *list, struct error *err)
{
    const char *text = NULL;

    if (!decode_text(decoder, node, &text, err))
        return false;
    struct strings words = strings_split(decoder->arena, text, " ,\t\n");
    VEC_EACH (word, words) {
        if (!decode_charge(decoder, node, 0, err))
            return false;
        if (!type->parse(decoder, *word, add_item(decoder->arena, type, list), err))
            return locate(decoder, node, err);
    }
    return true;
}

static const char *name_at(const struct any_list *list, size_t size, size_t index)
{
    const char *name = NULL;

    memcpy((void *)&name, list->items + size * index, sizeof name);
    return name;
}

/* The names in one list of records. */
struct names {
    struct map inherited; /* to the index that each has from an earlier file */
    struct map declared;  /* to the node that this file has for it */
};

/* Moves the last item to the place of its namesake from an earlier file, if there is one. */
static bool settle_name(struct decoder *decoder, const struct yaml_node *item, size_t size,
                        struct names *names, struct any_list *list, struct error *err)
{
    const char *name = name_at(list, size, list->count - 1);
    const struct yaml_node *twin = map_get(&names->declared, name);
    const size_t *index = map_get(&names->inherited, name);

    if (twin)
        return decode_fail(decoder, item, err,
                           "'%s' is already declared on line %u\n"
                           "Rename one, or give each a 'when' that excludes the other.",
                           name, twin->line);
    map_put(decoder->arena, &names->declared, name, item);
    if (index) {
        char *last = list->items + size * --list->count;

        memcpy(list->items + size * *index, last, size);
        memset(last, 0, size);
    }
    return true;
}

static bool decode_item(struct decoder *decoder, const struct type *type, unsigned flags,
                        const struct yaml_node *item, struct names *names, struct any_list *list,
                        struct error *err)
{
    const struct yaml_node *when = yaml_get(item, "when");
    bool wanted = !item->is_null || item->text[0];

    if (when && !decode_condition(decoder, when, &wanted, err))
        return false;
    if (!wanted)
        return decode_charge(decoder, item, 0, err);
    if (type->parse)
        item = decode_unwrap(item);
    if (type->parse && when && item->kind == YAML_MAP)
        return decode_fail(decoder, item, err, "write this item as {value: ..., when: ...}");
    if (type->parse && (flags & FIELD_WORDS))
        return decode_words(decoder, type, item, list, err);
    return decode_value(decoder, type, item, add_item(decoder->arena, type, list), err) &&
           (!type->named || !decoder->dir ||
            settle_name(decoder, item, type->size, names, list, err));
}

bool decode_list(struct decoder *decoder, const struct type *type, unsigned flags,
                 const struct yaml_node *node, void *list, struct error *err)
{
    struct yaml_documents items = decode_items(decoder->arena, node);
    struct field_path path = { .parent = decoder->path };
    struct decoder inner = *decoder;
    struct names names = { 0 };
    struct any_list decoded;

    /* Copied, because the caller's list has another type. */
    memcpy(&decoded, list, sizeof decoded);
    for (size_t i = 0; type->named && i < decoded.count; i++)
        map_put(decoder->arena, &names.inherited, name_at(&decoded, type->size, i),
                arena_copy(decoder->arena, &i, sizeof i));
    inner.path = &path;
    for (; path.index < items.count; path.index++) {
        if (!decode_item(&inner, type, flags, items.items[path.index], &names,
                         type->size ? &decoded : list, err))
            return false;
    }
    if (type->size)
        memcpy(list, &decoded, sizeof decoded);
    return true;
}

const char *decode_path(const struct decoder *decoder, const char *path)
{
    return path_normalize(decoder->arena,
                          path_join(decoder->arena, decoder->dir ? decoder->dir : "/", path));
}

const char *recipe_files_locate(const struct recipe_files *files, const char *path,
                                struct arena *arena)
{
    return files->root ? path_normalize(arena, arena_printf(arena, "%s/%s", files->root, path))
                       : path;
}

bool recipe_files_read(struct recipe_files *files, const char *path, uint64_t limit,
                       struct arena *arena, struct span *out, struct error *err)
{
    struct span *content = map_get(&files->contents, path);
    const char *host_path = recipe_files_locate(files, path, arena);
    struct stat status;

    if (content) {
        *out = *content;
        return true;
    }
    if (stat(host_path, &status) < 0)
        return error_set(err, ERR_RECIPE, "cannot read '%s': %s", path, strerror(errno));
    if (!S_ISREG(status.st_mode))
        return error_set(err, ERR_RECIPE, "'%s' is not a regular file", path);
    if ((uint64_t)status.st_size > limit)
        return error_set(err, ERR_RECIPE, "'%s' is too large: the limit is %d MiB", path,
                         (int)(limit / MIB));
    files->bytes += (uint64_t)status.st_size;
    if (files->bytes > MAX_FILE_BYTES)
        return error_set(err, ERR_RECIPE,
                         "with '%s', the recipe's files are too large: the limit is %d MiB in all\n"
                         "Give large files a 'url', which may be a file: address.",
                         path, (int)(MAX_FILE_BYTES / MIB));
    content = ARENA_NEW(arena, struct span);
    if (!file_read(host_path, limit, arena, content, NULL, err)) {
        err->kind = ERR_RECIPE;
        return false;
    }
    map_put(arena, &files->contents, path, content);
    strings_add(arena, &files->paths, host_path);
    *out = *content;
    return true;
}

bool recipe_files_parse(struct recipe_files *files, const char *path, const char *shown,
                        struct span content, struct arena *arena, const struct yaml_node **out,
                        struct error *err)
{
    *out = map_get(&files->documents, path);
    if (*out)
        return true;
    /* A tree takes many times the memory of its text. */
    files->yaml_bytes += content.size;
    if (files->yaml_bytes > MAX_YAML_BYTES)
        return error_set(err, ERR_RECIPE,
                         "with '%s', the recipe's YAML is too large: the limit is %d MiB in all",
                         shown, (int)(MAX_YAML_BYTES / MIB));
    if (!yaml_read(content, shown, arena, out, err))
        return false;
    map_put(arena, &files->documents, path, *out);
    return true;
}
