#include "lock/blend.h"

#include <string.h>

#include "base/map.h"
#include "base/text.h"

enum phase { PHASE_ADDED, PHASE_CHANGED, PHASE_REMOVED };

struct group {
    const char *name;
    enum phase phase;
    size_t depth; /* the longest way from the recipe or the base to one of its packages */
    VEC(struct lock_change) changes;
};

static size_t depth_of(const struct lock_entry *entry, const struct lock_target *target)
{
    struct lock_entries entries = lock_entries_of(target, entry->section);
    size_t depth = 0;

    for (; entry && depth < entries.count; depth++)
        entry = lock_find_entry(entries, pairs_get(entry->notes, "via"));
    return depth;
}

static int compare_groups(const void *first, const void *second)
{
    const struct group *a = first;
    const struct group *b = second;

    if (a->phase != b->phase)
        return a->phase < b->phase ? -1 : 1;
    /* A package goes in after what it needs, and out before. */
    if (a->depth != b->depth)
        return (a->depth > b->depth) == (a->phase != PHASE_REMOVED) ? -1 : 1;
    return strcmp(a->name, b->name);
}

static const struct lock_target *only_sections(const struct lock_target *target,
                                               struct strings names, struct arena *arena)
{
    struct lock_target *kept = ARENA_NEW(arena, struct lock_target);

    kept->name = target->name;
    VEC_EACH (name, names) {
        const struct lock_section *section = lock_find_section(target, *name);

        VEC_PUSH(arena, &kept->sections,
                 section ? *section : (struct lock_section){ .name = *name });
    }
    return kept;
}

static struct lock lock_of_section(const struct lock_section *section, struct arena *arena)
{
    struct lock_target target = { .name = "" };
    struct lock lock = { 0 };

    VEC_PUSH(arena, &target.sections, *section);
    VEC_PUSH(arena, &lock.targets, target);
    return lock;
}

static void add_to_group(const struct blend *blend, const struct lock_change *change,
                         struct map *groups, struct arena *arena)
{
    const struct lock_entry *entry = change->entry;
    const char *name =
        arena_printf(arena, "%s %s", entry->section, entry->source ? entry->source : entry->name);
    size_t depth = depth_of(entry, change->after ? blend->after : blend->before);
    enum phase phase = change->after ? PHASE_CHANGED : PHASE_REMOVED;
    struct group *group = map_get(groups, name);

    if (!change->before)
        phase = PHASE_ADDED;
    if (!group) {
        group = ARENA_NEW(arena, struct group);
        *group = (struct group){ .name = name, .phase = phase };
        map_put(arena, groups, name, group);
    }
    if (group->phase != phase)
        group->phase = PHASE_CHANGED;
    if (depth > group->depth)
        group->depth = depth;
    VEC_PUSH(arena, &group->changes, *change);
}

struct blend blend_new(const struct lock_target *before, const struct lock_target *after,
                       struct strings sections, struct arena *arena)
{
    struct blend blend = { .before = only_sections(before, sections, arena),
                           .after = only_sections(after, sections, arena) };
    struct map by_name = { 0 };
    VEC(struct group) groups = { 0 };
    VEC(size_t) numbers = { 0 };

    for (size_t i = 0; i < sections.count; i++) {
        struct lock old = lock_of_section(&blend.before->sections.items[i], arena);
        struct lock new = lock_of_section(&blend.after->sections.items[i], arena);
        struct lock_changes changes = lock_compare(&old, &new, arena);

        VEC_EACH (change, changes) {
            change->targets = (struct strings){ 0 };
            strings_add(arena, &change->targets, after->name);
            add_to_group(&blend, change, &by_name, arena);
        }
    }
    struct strings names = map_keys(arena, &by_name);
    VEC_EACH (name, names)
        VEC_PUSH(arena, &groups, *(struct group *)map_get(&by_name, *name));
    VEC_SORT(&groups, compare_groups);
    for (size_t i = 0; i < groups.count; i++) {
        VEC_EACH (change, groups.items[i].changes) {
            VEC_PUSH(arena, &blend.changes, *change);
            VEC_PUSH(arena, &numbers, i);
        }
    }
    blend.groups = numbers.items;
    return blend;
}

static struct lock_section apply_to_section(const struct blend *blend, size_t index,
                                            const bool *applied, struct arena *arena)
{
    const struct lock_section *before = &blend->before->sections.items[index];
    const struct lock_section *after = &blend->after->sections.items[index];
    struct lock_entries entries = { 0 };
    struct lock_entries dropped = { 0 };
    bool whole = true;

    for (size_t i = 0; i < blend->changes.count; i++) {
        const struct lock_change *change = &blend->changes.items[i];

        if (!text_equal(change->entry->section, before->name))
            continue;
        whole = whole && applied[i];
        if (applied[i] && change->after)
            VEC_PUSH(arena, &entries, *change->after);
        if (applied[i] && change->before)
            VEC_PUSH(arena, &dropped, *change->before);
    }
    if (entries.count + dropped.count == 0)
        return *before;
    if (whole)
        return *after;
    VEC_EACH (entry, before->entries) {
        bool stays = true;

        VEC_EACH (gone, dropped)
            stays = stays && lock_compare_entries(gone, entry) != 0;
        if (stays)
            VEC_PUSH(arena, &entries, *entry);
    }
    VEC_SORT(&entries, lock_compare_entries);

    struct lock_section mixed = after->fingerprints.count > 0 ? *after : *before;
    mixed.entries = entries;
    return mixed;
}

struct lock_target blend_apply(const struct blend *blend, const bool *applied, struct arena *arena)
{
    struct lock_target target = { .name = blend->after->name };

    for (size_t i = 0; i < blend->before->sections.count; i++) {
        struct lock_section section = apply_to_section(blend, i, applied, arena);

        if (section.fingerprints.count + section.entries.count > 0)
            VEC_PUSH(arena, &target.sections, section);
    }
    return target;
}
