#include "oci/layers.h"

#include <string.h>

#include "base/digest.h"
#include "base/text.h"
#include "fs/path.h"

#define SMALLEST_OWN_LAYER (2 * MIB)
#define TOP_LAYER (LAYERS_MOST - 1)

struct group {
    const char *name;
    uint64_t size;
    bool follows_epoch; /* its files have the epoch as their time, which most updates change */
    size_t layer;
};

struct plan {
    struct arena *arena;
    struct entries manifest;
    struct map by_path, groups_by_name;
    struct group **group_of; /* for each entry; NULL for the top layer */
    VEC(struct group *) groups;
};

/* Of the files that no package owns, those that are large or rarely change. */
static const char *unowned_group(const struct entry *entry, struct arena *arena)
{
    const char *in_opt = text_after(entry->path, "opt/");

    if (in_opt)
        return arena_printf(arena, "/opt/%.*s", (int)strcspn(in_opt, "/"), in_opt);
    if (text_ends(entry->path, ".pyc"))
        return "Python bytecode";
    if (entry->size >= SMALLEST_OWN_LAYER && !text_starts(entry->path, "var/"))
        return arena_printf(arena, "/%s", entry->path);
    return NULL;
}

static size_t index_of(const struct plan *plan, const char *path)
{
    const struct entry *entry = map_get(&plan->by_path, path);

    return entry ? (size_t)(entry - plan->manifest.items) : 0;
}

static struct group *choose_group(struct plan *plan, const struct entry *entry,
                                  const struct map *groups, int64_t epoch)
{
    if (entry->type == ENTRY_DIR)
        return NULL;
    /* A hard link cannot point into another layer. */
    if (entry->type == ENTRY_HARDLINK)
        return plan->group_of[index_of(plan, entry->link)];

    const char *name = map_get(groups, arena_printf(plan->arena, "/%s", entry->path));
    if (!name && !(name = unowned_group(entry, plan->arena)))
        return NULL;

    /* One file that a script rewrote must not tie its package's layer to the epoch. */
    bool follows_epoch = entry->mtime >= epoch;
    const char *key = arena_printf(plan->arena, "%c%s", follows_epoch ? '+' : '=', name);
    struct group *group = map_get(&plan->groups_by_name, key);
    if (!group) {
        group = ARENA_NEW(plan->arena, struct group);
        *group = (struct group){ .name = name, .follows_epoch = follows_epoch };
        map_put(plan->arena, &plan->groups_by_name, key, group);
        VEC_PUSH(plan->arena, &plan->groups, group);
    }
    group->size += entry->size;
    return group;
}

static int compare_groups(const void *left, const void *right)
{
    const struct group *a = *(struct group *const *)left, *b = *(struct group *const *)right;

    if (a->size != b->size)
        return a->size > b->size ? -1 : 1;

    int order = strcmp(a->name, b->name);
    return order ? order : a->follows_epoch - b->follows_epoch;
}

static void assign_layers(struct plan *plan, const char *names[LAYERS_MOST])
{
    VEC_SORT(&plan->groups, compare_groups);
    for (size_t rank = 0; rank < plan->groups.count; rank++) {
        struct group *group = plan->groups.items[rank];

        if (rank < LAYERS_OWN && group->size >= SMALLEST_OWN_LAYER) {
            group->layer = rank;
            names[rank] = group->name;
        } else if (group->follows_epoch) {
            group->layer = TOP_LAYER;
        } else {
            struct digest hash = digest_of(group->name, strlen(group->name));

            group->layer = LAYERS_OWN + (size_t)hash.bytes[0] % LAYERS_SHARED;
            names[group->layer] = "smaller packages";
        }
    }
    names[TOP_LAYER] = "package database, generated files and folders";
}

/* A folder's true time changes whenever anything is added to it. Below the top layer it has the
 * time of the first file that the layer puts there. */
static void add_folders(const struct plan *plan, const struct entry *file, struct map *added,
                        struct entries *entries)
{
    for (const char *slash = file->path; (slash = strchr(slash, '/')); slash++) {
        const char *path = arena_copy(plan->arena, file->path, (size_t)(slash - file->path));

        if (map_add(plan->arena, added, path)) {
            struct entry folder = plan->manifest.items[index_of(plan, path)];

            folder.mtime = file->mtime;
            VEC_PUSH(plan->arena, entries, folder);
        }
    }
}

bool layers_plan(struct entries manifest, const struct map *groups, int64_t epoch,
                 struct arena *arena, struct layers *out, struct error *err)
{
    struct plan plan = { .arena = arena, .manifest = manifest };
    struct entries contents[LAYERS_MOST] = { 0 };
    struct map folders[LAYERS_MOST] = { 0 };
    const char *names[LAYERS_MOST] = { 0 };

    plan.group_of = arena_array(arena, manifest.count + 1, sizeof *plan.group_of);
    for (size_t i = 0; i < manifest.count; i++) {
        const struct entry *entry = &manifest.items[i];

        if (text_starts(path_leaf(entry->path), ".wh."))
            return error_set(err, ERR_USAGE,
                             "an OCI image cannot hold '/%s': names that start with '.wh.' mean "
                             "a deletion\nRename the file, or export a tarball",
                             entry->path);
        map_put(arena, &plan.by_path, entry->path, entry);
        plan.group_of[i] = choose_group(&plan, entry, groups, epoch);
    }
    assign_layers(&plan, names);

    for (size_t i = 0; i < manifest.count; i++) {
        size_t layer = plan.group_of[i] ? plan.group_of[i]->layer : TOP_LAYER;

        if (layer != TOP_LAYER)
            add_folders(&plan, &manifest.items[i], &folders[layer], &contents[layer]);
        VEC_PUSH(arena, &contents[layer], manifest.items[i]);
    }
    *out = (struct layers){ 0 };
    for (size_t layer = 0; layer < LAYERS_MOST; layer++)
        if (contents[layer].count)
            VEC_PUSH(arena, out, { names[layer], contents[layer] });
    return true;
}
