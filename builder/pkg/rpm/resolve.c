/* From a recipe's words to a solution: module streams, groups and toolsets become plain requests
 * over the packages that are visible. */
#include "pkg/rpm/resolve.h"

#include <solv/evr.h>
#include <string.h>

#include "base/text.h"
#include "pkg/rpm/filter.h"
#include "pkg/rpm/groups.h"
#include "pkg/rpm/pin.h"
#include "pkg/rpm/toolset.h"

/* A group's member, with the place where the recipe names the group. */
struct candidate {
    struct rpm_group_member member;
    place where;
    bool requested;
};

struct resolution {
    struct arena *arena;
    struct rpm_catalog catalog;
    struct rpm_modules modules;
    struct rpm_groups groups;
    VEC(struct candidate) candidates;
    struct solver_task task;
};

/* repomd.xml often lists the groups twice, and a partial mirror may hold either file. */
static bool load_groups(struct resolution *resolution, const struct rpm_repository *repository,
                        struct error *err)
{
    static const char *const types[] = { "group_zst", "group_xz", "group_gz", "group_bz2",
                                         "group" };
    bool found = false, listed = false;

    for (size_t i = 0; !found && i < COUNT_OF(types); i++) {
        const struct rpm_metadata *file = rpm_repository_find(repository, types[i]);
        AUTO_ARENA struct arena *arena = arena_new();
        struct span text;

        listed |= file != NULL;
        if (file && !rpm_repository_read(repository, file, RPM_GROUPS_MOST_BYTES, arena, &text,
                                         &found, err))
            return false;
        if (found && !rpm_groups_read(&resolution->groups, text, err))
            return error_wrap(err, "repository %s: %s", repository->label, file->location);
    }
    return found || !listed ||
           error_set(err, ERR_NETWORK, "repository %s lacks the groups that its repomd.xml lists",
                     repository->label);
}

static bool add_group(struct resolution *resolution, const struct package_request *request,
                      struct error *err)
{
    struct rpm_group_members members = { 0 };
    const char *where = request->where ? request->where : "packages";

    if (request->relation)
        return error_set(err, ERR_RECIPE, "%s: the group %s has no version", where, request->name);
    if (!resolution->groups.all.count) {
        VEC_EACH (repository, resolution->catalog.repositories) {
            if (!load_groups(resolution, repository, err))
                return false;
        }
    }
    if (!rpm_groups_expand(&resolution->groups, request->name + 1, &members, err))
        return error_wrap(err, "%s", where);
    VEC_EACH (member, members) {
        *VEC_ADD(resolution->arena, &resolution->candidates) = (struct candidate){
            .member = *member,
            .where = arena_printf(resolution->arena, "%s, %s", where, request->name),
        };
    }
    return true;
}

/* dnf's NAME.ARCH, as the capability that says the same. */
static const char *without_arch(const char *name, const struct arch *arch, struct arena *arena)
{
    const char *dot = strrchr(name, '.');

    if (!dot || *name == '/')
        return name;

    const char *bare = arena_copy(arena, name, (size_t)(dot - name));
    if (text_equal(dot + 1, "i686"))
        return arena_printf(arena, "%s(x86-32)", bare);
    return text_equal(dot + 1, arch->name) || text_equal(dot + 1, "noarch") ? bare : name;
}

static bool gather_requests(struct resolution *resolution, const struct package_query *query,
                            struct error *err)
{
    const struct recipe *recipe = resolution->catalog.request->recipe;
    struct package_requests *requests = &resolution->task.packages;

    VEC_EACH (request, query->packages) {
        if (*request->name != '@') {
            VEC_PUSH(resolution->arena, requests, *request);
            requests->items[requests->count - 1].name =
                without_arch(request->name, recipe->arch, resolution->arena);
        } else if (!add_group(resolution, request, err)) {
            return false;
        }
    }
    if (query->with_base)
        resolution->task.base = recipe->preset.packages;
    return rpm_toolset_request(recipe, resolution->arena, requests, err);
}

static struct strings all_names(const struct resolution *resolution)
{
    struct strings names = { 0 };

    strings_extend(resolution->arena, &names, resolution->task.base);
    VEC_EACH (request, resolution->task.packages)
        strings_add(resolution->arena, &names, request->name);
    VEC_EACH (candidate, resolution->candidates)
        strings_add(resolution->arena, &names, candidate->member.name);
    return names;
}

/* Whether a package of this name is offered at all or, given `choices`, chosen or installed. */
static bool has_package(Pool *pool, const char *name, const struct solver_choices *choices)
{
    Id name_id = pool_str2id(pool, name, false), provider, cursor;

    if (!name_id)
        return false;
    FOR_PROVIDES(provider, cursor, name_id)
    {
        const Solvable *solvable = pool_id2solvable(pool, provider);
        bool counts = !choices || solvable->repo == pool->installed;

        for (size_t i = 0; !counts && i < choices->count; i++)
            counts = choices->items[i].solvable == provider;
        if (counts && solvable->name == name_id)
            return true;
    }
    return false;
}

/* Requests the group members whose condition is met. Groups list packages for every architecture,
 * so like dnf this passes over those that do not exist. True if there was a new one. */
static bool request_members(struct resolution *resolution, const struct solver_choices *choices)
{
    Pool *pool = resolution->catalog.pool;
    size_t before = resolution->task.packages.count;

    pool_createwhatprovides(pool);
    VEC_EACH (candidate, resolution->candidates) {
        const struct rpm_group_member *member = &candidate->member;

        if (candidate->requested || !has_package(pool, member->name, NULL) ||
            (member->condition && !has_package(pool, member->condition, choices)))
            continue;
        candidate->requested = true;
        *VEC_ADD(resolution->arena, &resolution->task.packages) =
            (struct package_request){ .name = member->name, .where = candidate->where };
    }
    return resolution->task.packages.count > before;
}

static bool is_obsoleted_by(Pool *pool, Id package, const Solvable *other)
{
    for (Offset at = other->obsoletes; at && other->repo->idarraydata[at]; at++) {
        if (pool_match_nevr(pool, pool_id2solvable(pool, package), other->repo->idarraydata[at]))
            return true;
    }
    return false;
}

/* A package of another name that both provides this one and obsoletes its newest version. */
static const char *find_successor(Pool *pool, const char *name)
{
    Id name_id = pool_str2id(pool, name, false), newest = 0, provider, cursor;

    if (!name_id)
        return NULL;
    FOR_PROVIDES(provider, cursor, name_id)
    {
        const Solvable *solvable = pool_id2solvable(pool, provider);

        if (solvable->name == name_id &&
            (!newest || pool_evrcmp(pool, solvable->evr, pool_id2solvable(pool, newest)->evr,
                                    EVRCMP_COMPARE) > 0))
            newest = provider;
    }
    FOR_PROVIDES(provider, cursor, name_id)
    {
        const Solvable *solvable = pool_id2solvable(pool, provider);

        if (newest && solvable->name != name_id && is_obsoleted_by(pool, newest, solvable))
            return pool_id2str(pool, solvable->name);
    }
    return NULL;
}

/* Like dnf, gives the successor for a bare name, unless the lock still holds the old package. */
static void follow_obsoletes(struct resolution *resolution)
{
    const struct resolve_request *request = resolution->catalog.request;

    VEC_EACH (wanted, resolution->task.packages) {
        bool is_kept = request->previous && !strings_contain(request->update, wanted->name) &&
                       lock_find_entry(request->previous->entries, wanted->name);
        const char *successor = find_successor(resolution->catalog.pool, wanted->name);

        if (successor && !wanted->relation && !is_kept)
            wanted->name = arena_strdup(resolution->arena, successor);
    }
}

/* Adds what the solver cannot know: what was hidden from it, or never loaded. */
static void explain_failure(const struct resolution *resolution, struct error *err)
{
    struct arena *arena = resolution->arena;
    const struct strings *unlisted = &resolution->catalog.no_file_lists;

    VEC_EACH (request, resolution->task.packages) {
        struct strings streams = rpm_modules_offering(&resolution->modules, request->name);

        if (streams.count && strstr(err->text, request->name))
            error_append(err, "%s is in the module streams %s; `modules` chooses among them",
                         request->name, strings_join(arena, streams, ", "));
    }
    if (resolution->catalog.request->recipe->snapshot)
        error_append(err, "`snapshot` leaves out the preset's packages that were built later");
    if (unlisted->count && strstr(err->text, " /"))
        error_append(err, "Paths were not looked up in %s, for lack of file lists",
                     strings_join(arena, *unlisted, ", "));
}

static bool solve(struct resolution *resolution, struct solver_choices *out, struct error *err)
{
    struct solver_choices choices = { 0 };

    request_members(resolution, &choices);
    follow_obsoletes(resolution);
    do {
        choices = (struct solver_choices){ 0 };
        if (!solver_solve_task(&resolution->task, &choices, err)) {
            if (err->kind == ERR_RESOLVE)
                explain_failure(resolution, err);
            return false;
        }
    } while (request_members(resolution, &choices));
    *out = choices;
    return true;
}

bool rpm_resolve(const struct resolve_request *request, const struct package_query *query,
                 struct lock_section *out, struct error *err)
{
    const struct recipe *recipe = request->recipe;
    AUTO_ARENA struct arena *arena = arena_new();
    AUTO_POOL Pool *pool = solver_pool_new(DISTTYPE_RPM, recipe->arch->name);
    struct resolution resolution = {
        .arena = arena,
        .catalog = { .arena = arena, .request = request, .pool = pool },
        .modules = { .arena = arena },
        .groups = { .arena = arena },
        .task = {
            .pool = pool,
            .request = request,
            .assume_installed = recipe->assume_installed,
            .weak_dependencies = recipe->weak_dependencies,
        },
    };
    struct solver_choices choices;

    /* As Fedora builds libsolv: glibc.i686 and glibc.x86_64 can be installed together. */
    pool_set_flag(pool, POOL_FLAG_IMPLICITOBSOLETEUSESCOLORS, true);
    return rpm_catalog_load(&resolution.catalog, query->installed, err) &&
           rpm_filter_modules(&resolution.catalog, &resolution.modules, err) &&
           gather_requests(&resolution, query, err) &&
           rpm_catalog_provide_files(&resolution.catalog, all_names(&resolution), err) &&
           solve(&resolution, &choices, err) &&
           rpm_pin(&resolution.catalog, &resolution.modules, choices, out, err);
}
