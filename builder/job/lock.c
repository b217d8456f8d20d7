/* Brings a lock up to date: keeps the sections that are current, and resolves the others. */
#include "job/lock.h"

#include <string.h>

#include "base/interrupt.h"
#include "base/log.h"
#include "base/text.h"
#include "feature/base/base.h"
#include "feature/emulator/emulator.h"
#include "feature/sources/sources.h"
#include "fs/file.h"
#include "job/sections.h"
#include "job/stages.h"
#include "job/staleness.h"
#include "pkg/wheel/project_name.h"

enum { MAX_CHANGES_LOGGED = 40 };

/* NULL when there is no file. */
static bool read_lock(const struct target *target, const struct lock **out, struct error *err)
{
    struct lock *lock = ARENA_NEW(target->arena, struct lock);
    bool found = false;

    if (!lock_read(target->recipes->lock_path, target->arena, lock, &found, err))
        return false;
    *out = found ? lock : NULL;
    return true;
}

struct relock {
    struct target *target;
    const struct lock_request *request;
    const struct lock *old; /* may be NULL */
    struct lock new;
    struct map shared;
    bool has_resolved;            /* any section of the target that is being locked */
    VEC(struct digest) downloads; /* the inputs of the networked stages that were run */

    /* While a stage's environment is locked. `old` is then the stage's view of the old lock. */
    const struct stage *stage;
    const struct lock_target *image;
};

static bool is_full_update(const struct lock_request *request)
{
    return request->update && request->names.count == 0;
}

/* Python's names differ in case and punctuation from one place to the next. */
static bool same_name(const char *a, const char *b, struct arena *arena)
{
    return a && b && text_equal(project_name_normalize(arena, a), project_name_normalize(arena, b));
}

/* The entries that the names mean, each by its own name or its source package's. */
static struct strings entries_named(const struct lock_section *section, struct strings names,
                                    struct arena *arena)
{
    AUTO_ARENA struct arena *scratch = arena_new();
    struct strings found = { 0 };

    for (size_t i = 0; section && i < section->entries.count; i++) {
        const struct lock_entry *entry = &section->entries.items[i];

        VEC_EACH (name, names) {
            if (same_name(entry->name, *name, scratch) || same_name(entry->source, *name, scratch))
                strings_add_unique(arena, &found, entry->name);
        }
    }
    return found;
}

/* The section whose versions should stay: the target's own or, for a new variant, that of the most
 * similar one. Versions from another release or date are of no use. */
static const struct lock_section *find_previous(const struct relock *relock, const char *target,
                                                const char *name, struct pairs current)
{
    bool was_locked = lock_find_target(relock->old, target) != NULL;
    const struct lock_section *best = NULL;
    size_t fewest = SIZE_MAX;

    if (!relock->old || is_full_update(relock->request))
        return NULL;
    VEC_EACH (old, relock->old->targets) {
        const struct lock_section *section = lock_find_section(old, name);

        if (!section ||
            !(was_locked ? text_equal(old->name, target) : lock_same_arch(old->name, target)))
            continue;
        struct strings changed = staleness_changed_fields(section, current, relock->target->arena);
        if (changed.count < fewest && !strings_contain(changed, "base") &&
            !strings_contain(changed, "snapshot")) {
            best = section;
            fewest = changed.count;
        }
    }
    return best;
}

/* `out` has its name. */
static bool resolve_section(struct relock *relock, const struct section *feature,
                            struct resolve_request *request, struct lock_section *out,
                            struct error *err)
{
    struct target *target = relock->target;
    const char *name = out->name;

    if (!interrupt_check(err) || !context_open_store(target->context, err))
        return false;
    log_debug("resolving section '%s' for %s", name, request->recipe->target);

    request->fetcher = target->context->fetcher;
    relock->has_resolved = true;
    if (!feature->resolve(target->context, request, out, err)) {
        if (lock_section_environment(name))
            error_prepend(err, "%s", lock_section_environment(name));
        if (relock->stage)
            error_prepend(err, "stage '%s'", relock->stage->name);
        return target->recipes->count > 1 ? error_wrap(err, "%s", request->recipe->target) : false;
    }
    VEC_EACH (entry, out->entries) {
        entry->section = name;
    }
    VEC_SORT(&out->entries, lock_compare_entries);
    return true;
}

/* A local file with new content is taken as if its update had been asked for. */
static bool update_changed_files(const struct relock *relock, const struct section *feature,
                                 struct resolve_request *request, struct error *err)
{
    struct local_files files = { 0 };

    if (!staleness_add_changed_files(relock->target->context, feature, request->recipe,
                                     request->previous, &files, err))
        return false;
    VEC_EACH (file, files)
        strings_add_unique(request->arena, &request->update, file->entry->name);
    return true;
}

/* A stage is resolved by itself first, so the image's packages change nothing in it but a version
 * that the two do not share. */
static bool follow_image(struct relock *relock, const struct section *feature,
                         struct resolve_request request, struct lock_section *section,
                         struct error *err)
{
    struct lock_section preferred;

    if (!relock->stage || !relock->has_resolved ||
        !stages_follow_image(section, relock->image, request.arena, &preferred))
        return true;
    request.previous = &preferred;
    request.update = (struct strings){ 0 };
    *section = (struct lock_section){ .name = section->name };
    return resolve_section(relock, feature, &request, section, err);
}

/* Adds one section to `out`: the old lock's if that is current, or else a new one. A new variant
 * may take over another's sections only up to where the two part, which `may_reuse` tracks. */
static bool lock_instance(struct relock *relock, const struct section *feature,
                          const struct section_instance *instance, bool *may_reuse,
                          struct lock_target *out, struct error *err)
{
    struct arena *arena = relock->target->arena;
    struct lock_section resolved = { .name = instance->name };
    struct pairs current;

    if (!staleness_fingerprint(feature, instance->recipe, out, arena, &current, err))
        return false;
    if (current.count == 0)
        return true;

    const struct lock_section *previous = find_previous(relock, out->name, instance->name, current);
    struct resolve_request request = {
        .arena = arena,
        .recipe = instance->recipe,
        .jobs = relock->target->context->options.jobs,
        .locked = out,
        .previous = previous,
        .update = entries_named(previous, relock->request->names, arena),
        .shared = &relock->shared,
    };
    if (!update_changed_files(relock, feature, &request, err))
        return false;
    if (feature->is_optional && !relock->has_resolved && request.update.count == 0) {
        if (previous)
            VEC_PUSH(arena, &out->sections, *previous);
        return true;
    }
    if (*may_reuse && previous && request.update.count == 0 &&
        staleness_changed_fields(previous, current, arena).count == 0) {
        resolved = *previous;
    } else {
        if (!resolve_section(relock, feature, &request, &resolved, err))
            return false;
        *may_reuse = lock_find_target(relock->old, out->name) != NULL;
    }
    resolved.name = instance->name;
    if (!follow_image(relock, feature, request, &resolved, err))
        return false;
    resolved.fingerprints = current;
    VEC_PUSH(arena, &out->sections, resolved);
    return true;
}

static bool lock_sections(struct relock *relock, struct recipe *recipe, struct lock_target *out,
                          struct error *err)
{
    struct arena *arena = relock->target->arena;
    bool may_reuse = true;

    VEC_EACH (feature, job_sections) {
        struct section_instances instances = section_list_instances(*feature, recipe, arena);

        if (relock->stage &&
            stages_take_inherited(relock->stage, (*feature)->name, relock->image, arena, out))
            continue;
        VEC_EACH (instance, instances)
            if (!lock_instance(relock, *feature, instance, &may_reuse, out, err))
                return false;
        if (!base_adopt_preset(recipe, out, arena, err))
            return false;
    }
    return true;
}

static bool lock_stage_environment(struct relock *relock, const struct recipe *recipe,
                                   const struct stage *stage, struct lock_target *out,
                                   struct error *err)
{
    struct arena *arena = relock->target->arena;
    const struct lock *old = relock->old;
    struct lock_target view = { .name = out->name };
    struct lock old_view = { 0 };

    for (size_t i = 0; old && i < old->targets.count; i++)
        VEC_PUSH(arena, &old_view.targets, stages_view(&old->targets.items[i], stage, arena));
    relock->old = &old_view;
    relock->stage = stage;
    relock->image = out;

    bool is_locked = lock_sections(relock, recipe_of_stage(recipe, stage, arena), &view, err);
    relock->old = old;
    relock->stage = NULL;
    if (is_locked)
        stages_add_view(&view, stage, arena, out);
    return is_locked;
}

/* The section of any target that was locked with these very inputs, or NULL. */
static const struct lock_section *find_download(const struct relock *relock, const char *name,
                                                struct pairs current, const char *target)
{
    struct arena *arena = relock->target->arena;
    const struct lock_section *previous = find_previous(relock, target, name, current);

    if (previous && staleness_changed_fields(previous, current, arena).count == 0 &&
        entries_named(previous, relock->request->names, arena).count == 0)
        return previous;
    return NULL;
}

static bool lock_download(struct relock *relock, const struct recipe *recipe, size_t index,
                          struct lock_target *out, struct error *err)
{
    struct target *target = relock->target;
    struct arena *arena = target->arena;
    struct target variant = target_new(target->context, target->recipes, recipe, &relock->new);

    variant.locked = out;

    struct planned_stage *planned = job_plan_stages(&variant).items[index];
    struct lock_section section = { .name = stages_outputs_section(planned->stage, arena),
                                    .fingerprints = job_stage_fingerprints(planned, arena) };
    const struct lock_section *previous =
        find_download(relock, section.name, section.fingerprints, out->name);
    if (previous) {
        section = *previous;
    } else {
        if (!job_lock_download(&variant, planned, &section, err))
            return target->recipes->count > 1 && error_wrap(err, "%s", recipe->target);
        VEC_PUSH(arena, &relock->downloads, planned->inputs);
    }
    VEC_PUSH(arena, &out->sections, section);
    return true;
}

static bool lock_target(struct relock *relock, struct recipe *recipe, struct lock_target *out,
                        struct error *err)
{
    const char *last_stage = relock->request->last_stage;
    AUTO_EMULATOR_LOOKUP struct emulator_lookup lookup = { 0 };
    struct emulator_lock_request emulator = { relock->old, is_full_update(relock->request),
                                              relock->request->names, &relock->shared, &lookup };

    *out = (struct lock_target){ .name = recipe->target };
    relock->has_resolved = false;
    if (!emulator_look_ahead(relock->target->context, recipe, emulator, err) ||
        !lock_sections(relock, recipe, out, err) ||
        !emulator_lock(relock->target->context, recipe, emulator, out, err))
        return false;
    for (size_t i = 0; i < recipe->stages.count; i++) {
        const struct stage *stage = &recipe->stages.items[i];

        if (!lock_stage_environment(relock, recipe, stage, out, err))
            return false;
        if (text_equal(stage->name, last_stage))
            break;
        if (stage->network && !lock_download(relock, recipe, i, out, err))
            return false;
    }
    return true;
}

static bool check_names(const struct relock *relock, struct error *err)
{
    struct arena *arena = relock->target->arena;
    const struct lock *locks[] = { &relock->new, relock->old ? relock->old : &relock->new };

    VEC_EACH (name, relock->request->names) {
        struct strings known = { 0 };
        size_t matches = 0;

        for (size_t i = 0; i < COUNT_OF(locks); i++) {
            VEC_EACH (target, locks[i]->targets) {
                struct lock_section all = { .entries = lock_all_entries(target, arena) };

                matches += entries_named(&all, STRINGS(*name), arena).count;
                VEC_EACH (entry, all.entries) {
                    strings_add(arena, &known, entry->name);
                }
            }
        }
        if (matches > 0)
            continue;
        const char *nearest = strings_nearest(known, *name);
        error_format(err, ERR_USAGE, "cannot update '%s': the lock has no such input", *name);
        return nearest ? error_hint(err, "Did you mean '%s'?", nearest)
                       : error_hint(err, "'cloche list' shows what it has.");
    }
    return true;
}

static bool relock_from(struct target *target, const struct lock *old,
                        const struct lock_request *request, struct lock_outcome *out,
                        struct error *err)
{
    /* An update of some names changes nothing else. */
    bool keeps_format = old && !is_full_update(request);
    struct relock relock = {
        .target = target,
        .request = request,
        .old = old,
        .new.image_format = keeps_format ? old->image_format : IMAGE_FORMAT_NEWEST,
    };
    const char *path = target->recipes->lock_path;

    VEC_EACH (recipe, *target->recipes) {
        struct lock_target locked;

        if (!lock_target(&relock, recipe, &locked, err))
            return false;
        VEC_PUSH(target->arena, &relock.new.targets, locked);
    }
    if (!check_names(&relock, err) || !interrupt_check(err))
        return false;

    /* Read back, so that this run works from exactly what later ones will find. */
    const char *text = lock_format(&relock.new, target->arena);
    struct lock *lock = ARENA_NEW(target->arena, struct lock);
    if (!lock_parse(text, path, target->arena, lock, err))
        return false;
    *out = (struct lock_outcome){
        .existed = old != NULL,
        .rewritten = !old || !text_equal(text, lock_format(old, target->arena)),
        .old_image_format = old ? old->image_format : lock->image_format,
        .changes = lock_compare(old, lock, target->arena),
    };
    if (out->rewritten && !request->dry_run && !file_write(path, span_of(text), err))
        return false;
    for (size_t i = 0; !request->last_stage && i < relock.downloads.count; i++)
        job_forget_download(target->context, relock.downloads.items[i]);
    target->lock = lock;
    target->locked = lock_find_target(lock, target->recipe->target);
    return staleness_warn_of_republished(target, lock, err);
}

bool job_relock(struct target *target, const struct lock_request *request, struct lock_outcome *out,
                struct error *err)
{
    const struct lock *old = NULL;

    if (!read_lock(target, &old, err)) {
        /* A full update needs nothing from the old lock, so it is the way out of a damaged one. */
        if (!is_full_update(request) || request->dry_run || err->errnum == LOCK_TOO_NEW)
            return false;
        log_warn("replacing %s, which cannot be read", target->recipes->lock_path);
    }
    return relock_from(target, old, request, out, err);
}

bool job_check_lock(struct target *target, const char **out_reason, struct error *err)
{
    const struct lock *lock = NULL;

    if (!read_lock(target, &lock, err) || !staleness_explain(target, lock, out_reason, err))
        return false;
    return *out_reason || staleness_warn_of_republished(target, lock, err);
}

static void log_outcome(const struct target *target, const struct lock_outcome *outcome)
{
    struct strings lines = lock_changes_describe(&outcome->changes, target->arena);

    for (size_t i = 0; outcome->existed && i < lines.count && i < MAX_CHANGES_LOGGED; i++)
        log_info("  %s", lines.items[i]);
    if (outcome->existed && lines.count > MAX_CHANGES_LOGGED)
        log_info("  and %zu more", lines.count - MAX_CHANGES_LOGGED);
    log_info("Wrote %s", target->recipes->lock_path);
}

static bool load_lock(struct target *target, struct error *err)
{
    const struct lock *lock = NULL;
    const char *reason = NULL;
    struct lock_outcome outcome;

    if (!read_lock(target, &lock, err) || !staleness_explain(target, lock, &reason, err))
        return false;
    if (!reason) {
        target->lock = lock;
        return staleness_warn_of_republished(target, lock, err);
    }
    if (target->context->options.locked)
        return error_set(err, ERR_RECIPE,
                         "%s\nRun 'cloche lock' and commit the result. Under --locked, or when CI "
                         "is set, no other command writes it.",
                         reason);
    log_info("Resolving, because %s", reason);
    if (!relock_from(target, lock, &(struct lock_request){ 0 }, &outcome, err))
        return false;
    log_outcome(target, &outcome);
    return true;
}

bool job_lock(struct target *target, struct error *err)
{
    if (target->locked)
        return true;
    if (!target->lock && !load_lock(target, err))
        return false;
    target->locked = lock_find_target(target->lock, target->recipe->target);
    if (!target->locked)
        return error_set(err, ERR_RECIPE, "the lock has no target %s", target->recipe->target);
    /* The caller may have brought a lock of its own. */
    for (size_t i = 0; i < target->recipes->count; i++) {
        struct recipe *recipe = &target->recipes->items[i];

        if (recipe == target->recipe &&
            !base_adopt_preset(recipe, target->locked, target->arena, err))
            return false;
    }
    return true;
}

bool job_lock_for_stage(struct target *target, const char *name, struct error *err)
{
    struct lock_request request = { .dry_run = true, .last_stage = name };
    struct lock_outcome outcome;
    const char *reason = NULL;

    if (!recipe_find_stage(target->recipe, name)->network || target->context->options.locked)
        return job_lock(target, err);
    if (!job_check_lock(target, &reason, err))
        return false;
    return reason ? job_relock(target, &request, &outcome, err) : job_lock(target, err);
}

static bool is_input(const struct section *section)
{
    return section->defines_image || section == &sources_section;
}

static struct strings own_input_sections(const struct recipe *recipe, struct arena *arena)
{
    struct strings names = { 0 };

    VEC_EACH (feature, job_sections) {
        struct section_instances instances = section_list_instances(*feature, recipe, arena);

        VEC_EACH (instance, instances)
            if (is_input(*feature))
                strings_add(arena, &names, instance->name);
    }
    return names;
}

struct strings job_input_sections(const struct recipe *recipe, struct arena *arena)
{
    struct strings names = own_input_sections(recipe, arena);

    strings_add(arena, &names, LOCK_EMULATOR);
    VEC_EACH (stage, recipe->stages) {
        struct strings own = own_input_sections(recipe_of_stage(recipe, stage, arena), arena);

        VEC_EACH (name, own)
            strings_add(arena, &names, stages_section_name(stage, *name, arena));
        strings_add(arena, &names, stages_outputs_section(stage, arena));
    }
    return names;
}

static bool add_fitting(const struct target *target, const struct lock_target *const *donors,
                        size_t count, struct lock_target *locked, struct error *err)
{
    for (size_t i = 0; i < job_sections.count; i++) {
        struct pairs current;

        if (is_input(job_sections.items[i]))
            continue;
        if (!staleness_fingerprint(job_sections.items[i], target->recipe, locked, target->arena,
                                   &current, err))
            return false;
        for (size_t j = 0; j < count; j++) {
            const struct lock_section *section =
                lock_find_section(donors[j], job_sections.items[i]->name);

            if (section && staleness_changed_fields(section, current, target->arena).count == 0) {
                VEC_PUSH(target->arena, &locked->sections, *section);
                break;
            }
        }
    }
    return true;
}

static bool add_fitting_to_stage(const struct target *target, const struct stage *stage,
                                 const struct lock_target *const *donors, size_t count,
                                 struct lock_target *locked, struct error *err)
{
    struct arena *arena = target->arena;
    struct target environment = target_new(target->context, target->recipes,
                                           recipe_of_stage(target->recipe, stage, arena), NULL);
    struct lock_target view = stages_view(locked, stage, arena), added = { 0 };
    size_t had = view.sections.count;

    for (size_t i = 0; i < count; i++) {
        struct lock_target donor = stages_view(donors[i], stage, arena);

        if (!add_fitting(&environment, &(const struct lock_target *){ &donor }, 1, &view, err))
            return false;
    }
    for (size_t i = had; i < view.sections.count; i++)
        if (!lock_find_section(&added, view.sections.items[i].name))
            VEC_PUSH(arena, &added.sections, view.sections.items[i]);
    stages_add_view(&added, stage, arena, locked);
    return true;
}

bool job_add_fitting_sections(const struct target *target, const struct lock_target *const *donors,
                              size_t count, struct lock_target *locked, struct error *err)
{
    if (!add_fitting(target, donors, count, locked, err))
        return false;
    VEC_EACH (stage, target->recipe->stages)
        if (!add_fitting_to_stage(target, stage, donors, count, locked, err))
            return false;
    return true;
}
