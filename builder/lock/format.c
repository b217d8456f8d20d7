#include <inttypes.h>
#include <string.h>

#include "base/map.h"
#include "base/text.h"
#include "lock/lock.h"
#include "lock/selector.h"

/* Stands where the targets will go. Fields never hold it, because it is a control character. */
#define TARGETS "\x01"

/* The distinct lines of one kind, each with the targets that have it. */
struct lines {
    struct arena *arena;
    struct map targets;
};

static void add_field(struct buffer *line, const char *text)
{
    if (line->size > 0)
        buffer_add_char(line, ' ');
    if (!text)
        buffer_add_char(line, '-');
    else if (!*text)
        buffer_add_text(line, "\"\"");
    else if (text_equal(text, "-"))
        buffer_add_text(line, "%2D");
    else if (text_equal(text, "\"\""))
        buffer_add_text(line, "%22%22");
    else
        text_add_field(line, span_of(text));
}

static void add_note(struct buffer *line, const char *key, const char *value)
{
    buffer_add_char(line, ' ');
    for (; *key; key++) {
        if (*key == '=')
            buffer_add_text(line, "%3D");
        else
            text_add_field(line, (struct span){ key, 1 });
    }
    buffer_add_char(line, '=');
    text_add_field(line, span_of(value));
}

static void record(struct lines *lines, const struct buffer *line, const char *target)
{
    struct strings *targets = map_get(&lines->targets, buffer_text(line));

    if (!targets) {
        targets = ARENA_NEW(lines->arena, struct strings);
        map_put(lines->arena, &lines->targets, buffer_copy(line, lines->arena), targets);
    }
    if (targets->count == 0 || targets->items[targets->count - 1] != target)
        strings_add(lines->arena, targets, target);
}

static void record_header(struct lines *lines, struct strings fields, const char *target)
{
    AUTO_BUFFER struct buffer line = { 0 };

    VEC_EACH (field, fields) {
        add_field(&line, *field);
    }
    buffer_add_text(&line, " " TARGETS);
    record(lines, &line, target);
}

static void record_entry(struct lines *lines, const struct lock_entry *entry, const char *section,
                         const char *target)
{
    AUTO_BUFFER struct buffer line = { 0 };
    struct pairs notes = pairs_copy(lines->arena, entry->notes);

    add_field(&line, entry->kind);
    add_field(&line, entry->name);
    add_field(&line, entry->version);
    add_field(&line, entry->arch);
    buffer_add_text(&line, " " TARGETS);
    add_field(&line, entry->source);
    add_field(&line, entry->repository);
    add_field(&line, entry->path);
    buffer_printf(&line, " %" PRIu64 " %s", entry->size, digest_hex(entry->digest).text);
    pairs_sort(&notes);
    VEC_EACH (note, notes) {
        if (note->value)
            add_note(&line, note->key, note->value);
    }
    /* Last, so that a line cut short is noticed. */
    add_note(&line, "in", section);
    record(lines, &line, target);
}

static void record_section(struct lines *header, struct lines *inputs,
                           const struct lock_section *section, const char *target)
{
    struct arena *arena = header->arena;

    record_header(header, STRINGS("section", section->name), target);
    VEC_EACH (field, section->fingerprints) {
        record_header(header, STRINGS("recipe", section->name, field->key, field->value), target);
    }
    VEC_EACH (note, section->notes) {
        if (note->value)
            record_header(header, STRINGS("note", section->name, note->key, note->value), target);
    }
    VEC_EACH (repository, section->repositories) {
        struct strings signers = { 0 };

        strings_extend(arena, &signers, repository->signers);
        strings_sort(&signers);
        record_header(header,
                      STRINGS("repository", section->name, repository->name,
                              arena_printf(arena, "%" PRId64, repository->date),
                              signers.count > 0 ? strings_join(arena, signers, ",") : NULL),
                      target);
    }
    VEC_EACH (entry, section->entries) {
        record_entry(inputs, entry, section->name, target);
    }
}

static void add_lines(struct buffer *out, const struct lines *lines, struct strings all)
{
    struct arena *arena = lines->arena;
    struct strings texts = map_keys(arena, &lines->targets);
    struct map selectors = { 0 };

    VEC_EACH (text, texts) {
        struct strings *targets = map_get(&lines->targets, *text);

        strings_sort(targets);
        const char *listed = strings_join(arena, *targets, "|");
        const char *selector = map_get(&selectors, listed);
        if (!selector) {
            selector = selector_format(*targets, all, arena);
            map_put(arena, &selectors, listed, selector);
        }
        *text = text_replace(arena, *text, TARGETS, selector);
    }
    strings_sort(&texts);
    VEC_EACH (text, texts) {
        buffer_printf(out, "%s\n", *text);
    }
}

const char *lock_format(const struct lock *lock, struct arena *arena)
{
    AUTO_ARENA struct arena *scratch = arena_new();
    AUTO_BUFFER struct buffer out = { 0 };
    struct lines header = { .arena = scratch };
    struct lines inputs = { .arena = scratch };
    struct strings all = { 0 };

    VEC_EACH (target, lock->targets) {
        strings_add(scratch, &all, target->name);
        VEC_EACH (section, target->sections) {
            record_section(&header, &inputs, section, target->name);
        }
    }
    strings_sort(&all);
    buffer_printf(&out,
                  "# Written by 'cloche lock'. Commit it, and do not edit it.\n"
                  "lock-format %d\nimage-format %u\ninputs %zu\n",
                  LOCK_FORMAT, lock->image_format, inputs.targets.count);
    VEC_EACH (name, all) {
        buffer_printf(&out, "target %s\n", *name);
    }
    add_lines(&out, &header, all);
    buffer_add_text(
        &out, "\n# kind name version arch targets source repository path size sha256 notes\n");
    add_lines(&out, &inputs, all);
    return buffer_copy(&out, arena);
}
