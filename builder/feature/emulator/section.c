#include "base/interrupt.h"
#include "base/log.h"
#include "base/text.h"
#include "context/emulator_package.h"
#include "feature/emulator/emulator.h"
#include "lock/changes.h"
#include "net/url.h"
#include "oci/reference.h"

/* The commonest Arm server. It is also twice as fast as `max`, whose SVE is costly to emulate. */
static const char default_cpu[] = "neoverse-n1";

static const char shared_key[] = "the emulator's section";

/* Whether the recipe reads a repository from another machine, after --mirror and the like. */
static bool uses_network(struct context *context, const struct recipe *recipe)
{
    VEC_EACH (repository, recipe->repositories) {
        struct strings addresses;
        struct error ignored;

        if (!fetcher_addresses(context->fetcher, &repository->origin, context->arena, &addresses,
                               &ignored))
            continue;

        struct url url = url_parse(context->arena, addresses.items[0]);
        if (!text_equal(url.scheme, "file") && url.host && !reference_is_loopback(url.host))
            return true;
    }
    return false;
}

/* Debian's newest is preferred, since mirrors have no other. But a local recipe must lock with no
 * network, and a snapshot must lock alike on any day. */
static bool resolve(struct context *context, const struct recipe *recipe, bool was_named,
                    struct map *shared, struct lock_section *out, struct error *err)
{
    if (!context_open_store(context, err))
        return false;
    if (was_named)
        return emulator_package_resolve(context, shared, out, err);
    if (!recipe->snapshot && uses_network(context, recipe)) {
        if (emulator_package_resolve(context, shared, out, err))
            return true;
        if (!interrupt_check(err))
            return false;
        log_debug("%s", err->text);
        log_info("Debian 13's index is out of reach, so the emulator is this release's own choice");
    }
    return emulator_package_built_in(context->arena, out, err);
}

static const struct lock_target *find_old(const struct lock *old, const char *name)
{
    const struct lock_target *found = lock_find_target(old, name);

    for (size_t i = 0; old && !found && i < old->targets.count; i++)
        if (lock_same_arch(old->targets.items[i].name, name))
            found = &old->targets.items[i];
    return found;
}

static bool is_named(struct emulator_lock_request request)
{
    return strings_contain(request.update, EMULATOR_PACKAGE) ||
           strings_contain(request.update, "qemu");
}

static bool look_up(void *data, struct error *err)
{
    struct emulator_lookup *lookup = data;

    return resolve(&lookup->context, lookup->recipe, false, &(struct map){ 0 }, &lookup->section,
                   err);
}

void emulator_lookup_release(struct emulator_lookup *lookup)
{
    task_release(&lookup->task);
}

/* Only for Debian, whose mirror the recipe needs anyway: an error in the recipe must not wait for
 * another server. Debian 13 reads that very index for its twins. */
bool emulator_look_ahead(struct context *context, const struct recipe *recipe,
                         struct emulator_lock_request request, struct error *err)
{
    struct emulator_lookup *lookup = request.lookup;

    if (recipe->arch != &arch_aarch64 || (request.old && !request.updates_all) ||
        is_named(request) || map_get(request.shared, shared_key) ||
        !text_starts(recipe->preset.name ? recipe->preset.name : "", "debian:") ||
        text_equal(recipe->preset.name, EMULATOR_PRESET))
        return true;
    if (!context_open_store(context, err))
        return false;
    *lookup = (struct emulator_lookup){ .context = *context, .recipe = recipe };
    lookup->context.arena = arena_child(context->arena);
    return task_start(&lookup->task, look_up, lookup, err);
}

static bool get_section(struct context *context, const struct recipe *recipe,
                        struct emulator_lock_request request, struct lock_section *out,
                        struct error *err)
{
    if (!request.lookup->recipe)
        return resolve(context, recipe, is_named(request), request.shared, out, err);
    if (!task_finish(&request.lookup->task, err))
        return false;
    *out = request.lookup->section;
    return true;
}

bool emulator_lock(struct context *context, const struct recipe *recipe,
                   struct emulator_lock_request request, struct lock_target *out, struct error *err)
{
    struct arena *arena = context->arena;
    const struct lock_target *old = find_old(request.old, out->name);
    const struct lock_section *previous = old ? lock_find_section(old, LOCK_EMULATOR) : NULL;
    struct lock_section *resolved = map_get(request.shared, shared_key);

    if (recipe->arch != &arch_aarch64)
        return true;
    if (old && !request.updates_all && !is_named(request)) {
        if (previous)
            VEC_PUSH(arena, &out->sections, *previous);
        return true;
    }
    if (!resolved) {
        resolved = ARENA_NEW(arena, struct lock_section);
        if (!get_section(context, recipe, request, resolved, err))
            return error_wrap(err, "lock the emulator");
        map_put(arena, request.shared, shared_key, resolved);
        if (old && request.updates_all && !(previous && pairs_get(previous->notes, LOCK_NOTE_CPU)))
            log_warn("the update moves the default processor from max to %s. To keep it, write "
                     "`cpu: max` in the recipe",
                     default_cpu);
    }

    struct lock_section section = *resolved;
    if (!old || request.updates_all)
        pairs_set(arena, &section.notes, LOCK_NOTE_CPU, default_cpu);
    else if (previous)
        section.notes = previous->notes;
    VEC_PUSH(arena, &out->sections, section);
    return true;
}
