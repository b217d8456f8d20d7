#include "pkg/wheel/known_bad.h"

#include "base/embedded.h"
#include "base/text.h"
#include "format/yaml.h"
#include "pkg/wheel/project_name.h"

static bool decode(const struct yaml_node *node, struct arena *arena, struct known_bad *out,
                   struct error *err)
{
    const char *project = yaml_get_text(node, "project"), *arch = yaml_get_text(node, "arch");
    const char *versions = yaml_get_text(node, "versions");

    out->reason = yaml_get_text(node, "reason");
    out->fix = yaml_get_text(node, "fix");
    out->link = yaml_get_text(node, "link");
    if (!project || !versions || !out->reason || !out->fix || !out->link)
        return error_set(err, ERR_RECIPE, "an entry needs project, versions, reason, fix and link");
    out->project = project_name_normalize(arena, project);
    out->arch = arch ? arch_find(arch) : NULL;
    if (arch && !out->arch)
        return error_set(err, ERR_RECIPE, "unknown architecture '%s'", arch);
    return specifiers_parse(arena, versions, &out->versions, err);
}

bool known_bad_load(struct arena *arena, struct known_bad_list *out, struct error *err)
{
    const struct embedded *file = embedded_find("rootfs/known-bad.yaml");
    const struct yaml_node *root;
    struct known_bad_list list = { 0 };

    if (!yaml_read(file->content, file->name, arena, &root, err))
        return false;
    VEC_EACH (node, root->list)
        if (!decode(*node, arena, VEC_ADD(arena, &list), err))
            return error_wrap(err, "%s", yaml_place(*node, arena));
    *out = list;
    return true;
}

const struct known_bad *known_bad_find(struct known_bad_list list, const char *project,
                                       const char *version, const struct arch *arch)
{
    AUTO_ARENA struct arena *scratch = arena_new();
    const char *name = project_name_normalize(scratch, project);

    VEC_EACH (entry, list)
        if (text_equal(entry->project, name) && (!entry->arch || entry->arch == arch) &&
            specifiers_match_text(entry->versions, version))
            return entry;
    return NULL;
}
