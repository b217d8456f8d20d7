#include "pkg/inputs.h"

#include "base/text.h"
#include "pkg/wheel/locate.h"

/* When the repository is known to have had the file, for asking a snapshot service. */
static const char *repository_dates(const struct lock_target *locked,
                                    const struct lock_entry *entry, struct arena *arena)
{
    const struct lock_section *section =
        locked && entry->section ? lock_find_section(locked, entry->section) : NULL;
    const char *earlier = section ? pairs_get(section->notes, "earlier-dates") : NULL;

    if (!section)
        return NULL;
    VEC_EACH (repository, section->repositories)
        if (text_equal(repository->name, entry->repository) && repository->date)
            return arena_printf(arena, "%lld%s%s", (long long)repository->date, earlier ? " " : "",
                                earlier ? earlier : "");
    return NULL;
}

static bool describe_download(struct fetcher *fetcher, const struct recipe *recipe,
                              const struct lock_target *locked, const struct lock_entry *entry,
                              struct arena *arena, struct download *out, struct error *err)
{
    const char *dates = repository_dates(locked, entry, arena);

    *out = (struct download){
        .origin = entry->repository ? recipe_find_origin(recipe, entry->repository) : NULL,
        .path = entry->path,
        .label = entry->version ? arena_printf(arena, "%s %s", entry->name, entry->version)
                                : entry->name,
        .digest = entry->digest,
        .size = entry->size,
        .facts = pairs_copy(arena, entry->notes),
    };
    pairs_set(arena, &out->facts, "name", entry->name);
    pairs_set(arena, &out->facts, "version", entry->version);
    pairs_set(arena, &out->facts, "arch", entry->arch);
    pairs_set(arena, &out->facts, "source", entry->source ? entry->source : entry->name);
    if (dates)
        pairs_set(arena, &out->facts, "date", dates);
    if (text_equal(entry->kind, "wheel") || text_equal(entry->kind, "sdist"))
        return wheel_locate(fetcher, recipe, entry, arena, out, err);
    if (entry->repository && !out->origin)
        return error_set(err, ERR_RECIPE,
                         "the lock takes %s from the repository '%s', which the recipe lacks\n"
                         "Run `cloche lock --update %s`.",
                         out->label, entry->repository, entry->name);
    return true;
}

bool inputs_fetch(struct fetcher *fetcher, const struct recipe *recipe,
                  const struct lock_target *locked, struct lock_entries entries, unsigned jobs,
                  fetch_consumer *consume, void *context, struct error *err)
{
    AUTO_ARENA struct arena *arena = arena_new();
    struct download *downloads = arena_array(arena, entries.count, sizeof *downloads);

    for (size_t i = 0; i < entries.count; i++)
        if (!describe_download(fetcher, recipe, locked, &entries.items[i], arena, &downloads[i],
                               err))
            return false;
    return fetch_all(fetcher, downloads, entries.count, jobs, consume, context, err);
}

bool inputs_open(struct fetcher *fetcher, const struct recipe *recipe,
                 const struct lock_target *locked, const struct lock_entry *entry, int *out_fd,
                 struct error *err)
{
    AUTO_ARENA struct arena *arena = arena_new();
    struct download download;

    return describe_download(fetcher, recipe, locked, entry, arena, &download, err) &&
           fetch_one(fetcher, &download, out_fd, err);
}
