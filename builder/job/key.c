#include "job/key.h"

#include "job/section.h"

static const struct section *const system_sections[] = { &base_section, &system_section };
static const struct section *const image_sections[] = { &base_section, &system_section,
                                                        &python_section, &abi_section,
                                                        &files_section };

const char *job_image_lock_text(const struct job *job, struct arena *arena)
{
    /* Named without the variant, so that variants which differ only in their steps share it. */
    struct lock_target target = { .name = job->recipe->arch->name };
    struct lock lock = { .image_format = job->lock->image_format };

    for (size_t i = 0; i < COUNT_OF(image_sections); i++) {
        const struct lock_section *section =
            lock_find_section(job->locked, image_sections[i]->name);

        if (section)
            VEC_PUSH(arena, &target.sections, *section);
    }
    VEC_PUSH(arena, &lock.targets, target);
    return lock_format(&lock, arena);
}

static void add_pairs(struct hasher *hasher, struct pairs pairs)
{
    VEC_EACH (pair, pairs) {
        hasher_add_field(hasher, pair->key);
        hasher_add_field(hasher, pair->value);
    }
    hasher_add_field(hasher, NULL);
}

struct digest job_system_key(const struct job *job)
{
    AUTO_HASHER struct hasher *hasher = hasher_new(HASH_SHA256);
    uint8_t format = (uint8_t)job->lock->image_format;

    hasher_add_field(hasher, "system");
    hasher_add(hasher, &format, sizeof format);
    hasher_add_field(hasher, job->recipe->arch->name);
    for (size_t i = 0; i < COUNT_OF(system_sections); i++) {
        const struct lock_section *section =
            lock_find_section(job->locked, system_sections[i]->name);

        hasher_add_field(hasher, section ? section->name : NULL);
        if (!section)
            continue;
        add_pairs(hasher, section->fingerprints);
        add_pairs(hasher, section->notes);
        VEC_EACH (entry, section->entries)
            hasher_add(hasher, entry->digest.bytes, sizeof entry->digest.bytes);
    }
    return hasher_digest(hasher);
}

struct digest job_key(const struct job *job)
{
    AUTO_ARENA struct arena *arena = arena_new();
    AUTO_HASHER struct hasher *hasher = hasher_new(HASH_SHA256);

    hasher_add_field(hasher, recipe_image_text(job->recipe, arena));
    hasher_add_field(hasher, job_image_lock_text(job, arena));
    return hasher_digest(hasher);
}
