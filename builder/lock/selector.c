#include "lock/selector.h"

#include <string.h>

#include "base/text.h"

static bool has_part(const char *name, const char *part)
{
    size_t size = strlen(part);

    for (const char *next = name; next; next = strchr(next, ',') ? strchr(next, ',') + 1 : NULL) {
        if (strncmp(next, part, size) == 0 && (next[size] == ',' || next[size] == '\0'))
            return true;
    }
    return false;
}

static bool has_parts(const char *name, struct strings parts)
{
    VEC_EACH (part, parts) {
        if (!has_part(name, *part))
            return false;
    }
    return parts.count > 0;
}

struct strings selector_match(const char *selector, struct strings all, struct arena *arena)
{
    AUTO_ARENA struct arena *scratch = arena_new();
    struct strings alternatives = strings_split(scratch, selector, "|");
    bool *matches = arena_array(scratch, all.count + 1, sizeof *matches);
    struct strings matched = { 0 };

    if (alternatives.count > all.count)
        return matched;
    VEC_EACH (alternative, alternatives) {
        struct strings parts = strings_split(scratch, *alternative, ",");
        bool is_name = strings_contain(all, *alternative);
        bool matches_any = false;

        strings_sort(&parts);
        for (size_t i = 0; i < all.count; i++) {
            if (is_name ? text_equal(all.items[i], *alternative) : has_parts(all.items[i], parts))
                matches[i] = matches_any = true;
        }
        if (!matches_any)
            return matched;
    }
    for (size_t i = 0; i < all.count; i++) {
        if (matches[i])
            strings_add(arena, &matched, all.items[i]);
    }
    return matched;
}

/* The architecture alone if that will do, so that a new matrix key leaves shared lines alone. */
static const char *describe_group(const char *arch, struct strings group, struct strings all,
                                  struct arena *arena)
{
    struct strings common = strings_split(arena, group.items[0], ",");
    struct strings kept = { 0 };

    if (selector_match(arch, all, arena).count == group.count &&
        (!strings_contain(all, arch) || strings_contain(group, arch)))
        return arch;
    VEC_EACH (part, common) {
        bool shared = true;

        VEC_EACH (name, group) {
            shared = shared && has_part(*name, *part);
        }
        if (shared)
            strings_add(arena, &kept, *part);
    }
    const char *selector = strings_join(arena, kept, ",");
    const char *listed = strings_join(arena, group, "|");
    return text_equal(strings_join(arena, selector_match(selector, all, arena), "|"), listed)
               ? selector
               : listed;
}

const char *selector_format(struct strings chosen, struct strings all, struct arena *arena)
{
    struct strings arches = { 0 };
    struct strings alternatives = { 0 };

    VEC_EACH (name, chosen) {
        strings_add_unique(arena, &arches, arena_copy(arena, *name, strcspn(*name, ",")));
    }
    VEC_EACH (arch, arches) {
        struct strings group = { 0 };

        VEC_EACH (name, chosen) {
            if (has_part(*name, *arch))
                strings_add(arena, &group, *name);
        }
        if (group.count > 0)
            strings_add(arena, &alternatives, describe_group(*arch, group, all, arena));
    }
    return strings_join(arena, alternatives, "|");
}
