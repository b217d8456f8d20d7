#include "pkg/rpm/toolset.h"

#include "base/text.h"

/* What the toolset's own `enable` script sets, but for its manuals. */
static const struct pair search_paths[] = {
    { "PATH", "bin" },
    { "LD_LIBRARY_PATH", "lib" },
    { "LD_LIBRARY_PATH", "lib64" },
    { "PKG_CONFIG_PATH", "lib64/pkgconfig" },
};

/* "devtoolset-10". A recipe may give that whole name, as it must if it has no preset. */
static bool toolset_name(const struct recipe *recipe, struct arena *arena, const char **out,
                         struct error *err)
{
    const char *prefix = pairs_get(recipe->preset.options, "toolset");
    uint64_t number;

    if (!text_to_unsigned(recipe->toolset, 10, &number))
        *out = recipe->toolset;
    else if (prefix)
        *out = arena_printf(arena, "%s-%s", prefix, recipe->toolset);
    else
        return error_set(err, ERR_RECIPE,
                         "toolset: this base does not say what its toolsets are called\n"
                         "Give the whole name: devtoolset-%s or gcc-toolset-%s",
                         recipe->toolset, recipe->toolset);
    return true;
}

bool rpm_toolset_request(const struct recipe *recipe, struct arena *arena,
                         struct package_requests *requests, struct error *err)
{
    static const char *const parts[] = { "gcc", "gcc-c++" };
    const char *name;

    if (!recipe->toolset)
        return true;
    if (!toolset_name(recipe, arena, &name, err))
        return false;
    for (size_t i = 0; i < COUNT_OF(parts); i++) {
        *VEC_ADD(arena, requests) = (struct package_request){
            .name = arena_printf(arena, "%s-%s", name, parts[i]),
            .where = arena_printf(arena, "toolset: %s", recipe->toolset),
        };
    }
    return true;
}

static void prepend(struct arena *arena, struct pairs *env, const char *key, const char *dir)
{
    const char *old = pairs_get(*env, key);

    if (!strings_contain(strings_split(arena, old, ":"), dir))
        pairs_set(arena, env, key, old && *old ? arena_printf(arena, "%s:%s", dir, old) : dir);
}

bool rpm_toolset_enable(struct assembly *assembly, struct error *err)
{
    struct arena *arena = assembly->arena;
    const char *name;

    if (!assembly->recipe->toolset)
        return true;
    if (!toolset_name(assembly->recipe, arena, &name, err))
        return false;

    const char *prefix = arena_printf(arena, "/opt/rh/%s/root/usr", name);
    if (!tree_exists(assembly->root, arena_printf(arena, "%s/bin/gcc", prefix)))
        return error_set(err, ERR_RECIPE, "toolset: %s installed no %s/bin/gcc", name, prefix);
    for (size_t i = 0; i < COUNT_OF(search_paths); i++)
        prepend(arena, &assembly->env, search_paths[i].key,
                arena_printf(arena, "%s/%s", prefix, search_paths[i].value));
    return true;
}
