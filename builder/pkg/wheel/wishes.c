#include "pkg/wheel/wishes.h"

#include <string.h>

#include "pkg/wheel/project_name.h"
#include "pkg/wheel/requirements_file.h"

bool wishes_read(const struct python_section *python, const char *recipe_dir, struct arena *arena,
                 struct wishes *out, struct error *err)
{
    struct wishes wishes = { 0 };
    struct requirement *added;

    VEC_EACH (index, python->indexes)
        VEC_PUSH(arena, &wishes.indexes, *index);
    VEC_EACH (links, python->find_links)
        VEC_PUSH(arena, &wishes.find_links, *links);
    VEC_EACH (name, python->build_from_source) {
        if (!project_name_is_valid(*name))
            return error_set(err, ERR_RECIPE,
                             "%s: python.build-from-source: '%s' is no project's "
                             "name\nVersions go under python.packages.",
                             python->where, *name);
        strings_add(arena, &wishes.may_build, project_name_normalize(arena, *name));
    }
    VEC_EACH (text, python->packages)
        if (**text && strchr("<>=!~", **text))
            return error_set(err, ERR_RECIPE,
                             "%s: python.packages: '%s' names no project\n"
                             "In a [list], put quotes around a requirement that has a comma.",
                             python->where, *text);
    VEC_EACH (text, python->packages)
        if (!requirements_file_add(*text, recipe_dir, "python.packages", arena, &wishes, &added,
                                   err))
            return error_wrap(err, "%s: python.packages", python->where);
    VEC_EACH (path, python->requirement_files)
        if (!requirements_file_read(*path, arena, &wishes, err))
            return false;
    if (wishes.no_index)
        wishes.indexes.count = 0;
    *out = wishes;
    return true;
}

/* As in pip, a project's own name counts for more than ":all:". */
bool wishes_allow_wheel(const struct wishes *wishes, const char *project)
{
    return strings_contain(wishes->never_build, project) ||
           !(strings_contain(wishes->must_build, project) ||
             strings_contain(wishes->must_build, ":all:"));
}

bool wishes_allow_sdist(const struct wishes *wishes, const char *project)
{
    return !wishes_allow_wheel(wishes, project) || (strings_contain(wishes->may_build, project) &&
                                                    !strings_contain(wishes->never_build, project));
}
