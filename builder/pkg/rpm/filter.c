#include "pkg/rpm/filter.h"

#include <string.h>

#include "base/log.h"
#include "base/text.h"

/* The release package says which streams fit, as base-module(platform:el8). */
static const char *find_platform(const struct rpm_catalog *catalog)
{
    Pool *pool = catalog->pool;

    for (Id id = 1; id < pool->ss.nstrings; id++) {
        const char *rest = text_after(pool_id2str(pool, id), "base-module(platform:");

        if (rest)
            return arena_copy(catalog->arena, rest, strcspn(rest, ")"));
    }
    return NULL;
}

static bool provides_replaced_name(const struct rpm_modules *modules, const Solvable *solvable)
{
    const Repo *repo = solvable->repo;

    if (map_get(&modules->replaced, pool_id2str(repo->pool, solvable->name)))
        return true;
    for (Offset at = solvable->provides; at && repo->idarraydata[at]; at++) {
        if (map_get(&modules->replaced, pool_id2str(repo->pool, repo->idarraydata[at])))
            return true;
    }
    return false;
}

static bool is_hidden(const struct rpm_catalog *catalog, const struct rpm_modules *modules,
                      const Solvable *solvable)
{
    const struct rpm_repository *repository = rpm_catalog_repository(solvable);

    if (!repository || repository->module_hotfixes)
        return false;

    const char *label = rpm_catalog_label(solvable, catalog->arena);
    const struct lock_entry *restored = map_get(&catalog->restored, label);
    /* A dropped package's build has left modules.yaml too, so the lock remembers its stream. */
    if (restored && pairs_get(restored->notes, "module"))
        return !rpm_modules_is_active(modules, pairs_get(restored->notes, "module"));
    if (map_get(&modules->visible, label))
        return false;
    return map_get(&modules->modular, label) || provides_replaced_name(modules, solvable);
}

bool rpm_filter_modules(struct rpm_catalog *catalog, struct rpm_modules *modules, struct error *err)
{
    const struct recipe *recipe = catalog->request->recipe;
    Pool *pool = catalog->pool;
    Id id;

    VEC_EACH (repository, catalog->repositories) {
        const struct rpm_metadata *file = rpm_repository_find(repository, "modules");
        struct span text;

        if (file && !(rpm_repository_read(repository, file, RPM_MODULES_MOST_BYTES, catalog->arena,
                                          &text, NULL, err) &&
                      rpm_modules_read(modules, text, file->location, err)))
            return false;
    }
    if (!rpm_modules_activate(modules, recipe->modules, find_platform(catalog), err))
        return false;
    FOR_POOL_SOLVABLES(id)
    {
        Solvable *solvable = pool_id2solvable(pool, id);

        if (!is_hidden(catalog, modules, solvable))
            continue;
        log_debug("module streams hide %s", rpm_catalog_label(solvable, catalog->arena));
        repo_free_solvable(solvable->repo, id, 0);
    }
    return true;
}
