#include "job/recipe.h"

#include "base/log.h"
#include "base/text.h"
#include "fs/file.h"
#include "fs/path.h"

static bool find_recipe(const char *given, struct arena *arena, const char **out, struct error *err)
{
    const char *path = given ? given : "cloche.yaml";

    if (file_is_dir(path))
        path = path_join(arena, path, "cloche.yaml");
    if (!file_exists(path) && text_equal(path_leaf(path), "cloche.yaml")) {
        const char *short_ending = path_join(arena, path_dir(arena, path), "cloche.yml");

        if (file_exists(short_ending))
            path = short_ending;
    }
    if (!file_exists(path))
        return error_set(err, ERR_RECIPE,
                         "there is no recipe '%s'\n'cloche init' writes one, and -f FILE names "
                         "another.",
                         path);
    if (text_ends(path, ".lock"))
        return error_set(err, ERR_USAGE, "'%s' is a lock\nGive -f the recipe beside it.", path);
    *out = path;
    return true;
}

bool job_selects(const struct job *job, const struct recipe *recipe)
{
    if (job->options.arch && job->options.arch != recipe->arch)
        return false;
    VEC_EACH (wanted, job->options.variant) {
        if (!text_equal(pairs_get(recipe->variant, wanted->key), wanted->value))
            return false;
    }
    return true;
}

static bool refuse_selection(const struct job *job, struct error *err)
{
    struct strings targets = { 0 };
    struct strings wanted = { 0 };
    bool has_arch = false;

    VEC_EACH (recipe, *job->recipes) {
        strings_add(job->arena, &targets, recipe->target);
        has_arch = has_arch || recipe->arch == job->options.arch;
    }
    if (job->options.arch && !has_arch)
        return error_set(err, ERR_USAGE, "the recipe is not for %s\nAdd it to 'arch' in %s.",
                         job->options.arch->name, job->recipes->path);
    if (job->options.arch)
        strings_add(job->arena, &wanted, job->options.arch->name);
    VEC_EACH (pair, job->options.variant) {
        strings_add(job->arena, &wanted, arena_printf(job->arena, "%s=%s", pair->key, pair->value));
    }
    return error_set(err, ERR_USAGE, "the recipe has no variant %s\nIt has: %s",
                     strings_join(job->arena, wanted, ","), strings_join(job->arena, targets, " "));
}

/* A name that the recipe lacks may be a registry's or the emulator's, or be meant for another
 * recipe, so only a near miss is worth a warning. */
static void warn_of_mistyped_mirrors(const struct job *job)
{
    struct strings names = { 0 };

    strings_extend(job->arena, &names, STRINGS("debian", "ubuntu", "pypi", "conda-forge"));
    VEC_EACH (recipe, *job->recipes) {
        VEC_EACH (repository, recipe->repositories) {
            strings_add_unique(job->arena, &names, repository->origin.name);
            if (repository->origin.parent)
                strings_add_unique(job->arena, &names, repository->origin.parent);
        }
    }
    VEC_EACH (mirror, job->options.fetch.mirrors) {
        const char *nearest = strings_nearest(names, mirror->key);
        bool is_known = strings_contain(names, mirror->key);

        VEC_EACH (recipe, *job->recipes)
            is_known = is_known || recipe_find_origin(recipe, mirror->key);
        if (nearest && !is_known)
            log_warn("--mirror %s: the recipe has no such repository. Did you mean '%s'?",
                     mirror->key, nearest);
    }
}

bool job_load_recipe(struct job *job, struct error *err)
{
    if (job->recipe)
        return true;
    if (!job->recipes) {
        struct recipe_set *recipes = ARENA_NEW(job->arena, struct recipe_set);
        const char *path = NULL;

        if (!find_recipe(job->options.recipe_path, job->arena, &path, err) ||
            !recipe_load(path, job->arena, recipes, err))
            return false;
        job->recipes = recipes;
        warn_of_mistyped_mirrors(job);
    }
    VEC_EACH (recipe, *job->recipes) {
        if (job_selects(job, recipe)) {
            job->recipe = recipe;
            return true;
        }
    }
    return refuse_selection(job, err);
}
