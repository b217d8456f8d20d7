#include "recipe/starter.h"

#include "base/embedded.h"
#include "base/text.h"
#include "fs/file.h"
#include "fs/path.h"
#include "recipe/recipe.h"

bool starter_write(const char *path, const char *preset, const struct arch *arch, bool replace,
                   struct error *err)
{
    AUTO_ARENA struct arena *arena = arena_new();
    const char *text = embedded_find("recipe/assets/starter.yaml")->content.data;
    struct recipe recipe;

    if (!recipe_from_preset(preset, arch, arena, &recipe, err))
        return false;
    if (!replace && file_exists(path))
        return error_set(
            err, ERR_USAGE,
            "'%s' exists already\nName another file with -f, or replace it with --force.", path);
    text = text_replace(arena, text, "@BASE@", recipe.preset.name);
    text = text_replace(arena, text, "@ARCH@", arch->name);
    return file_make_dirs(path_dir(arena, path), err) && file_write(path, span_of(text), err);
}
