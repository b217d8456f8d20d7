#include "fs/path.h"

#include <limits.h>
#include <string.h>

#include "base/text.h"

const char *path_join(struct arena *arena, const char *base, const char *path)
{
    if (path[0] == '/' || text_equal(base, ".") || !*base)
        return arena_strdup(arena, path);
    return arena_printf(arena, "%s%s%s", base, text_ends(base, "/") ? "" : "/", path);
}

const char *path_dir(struct arena *arena, const char *path)
{
    const char *slash = strrchr(path, '/');

    if (!slash)
        return ".";
    return slash == path ? "/" : arena_copy(arena, path, (size_t)(slash - path));
}

const char *path_leaf(const char *path)
{
    const char *slash = strrchr(path, '/');

    return slash ? slash + 1 : path;
}

const char *path_normalize(struct arena *arena, const char *path)
{
    AUTO_ARENA struct arena *scratch = arena_new();
    struct strings parts = strings_split(scratch, path, "/"), kept = { 0 };
    bool absolute = path[0] == '/';

    VEC_EACH (part, parts) {
        bool up = text_equal(*part, "..");

        if (up && kept.count && !text_equal(kept.items[kept.count - 1], ".."))
            kept.count--;
        else if (!text_equal(*part, ".") && !(up && absolute))
            strings_add(scratch, &kept, *part);
    }
    if (kept.count == 0)
        return absolute ? "/" : ".";
    return arena_printf(arena, "%s%s", absolute ? "/" : "", strings_join(scratch, kept, "/"));
}

const char *path_under(const char *path, const char *dir)
{
    const char *rest = text_after(path, dir);

    if (!rest || !*rest || text_ends(dir, "/"))
        return rest;
    return *rest == '/' ? rest + 1 : NULL;
}

bool path_clean_member(struct arena *arena, const char *name, const char **out, struct error *err)
{
    if (!name || !*name)
        return error_set(err, ERR_INTEGRITY, "a member has an empty name");
    if (strlen(name) >= PATH_MAX)
        return error_set(err, ERR_INTEGRITY, "the name '%.60s...' is too long", name);
    if (text_has_control(name))
        return error_set(err, ERR_INTEGRITY, "the name '%s' has a control character", name);

    char *clean = arena_copy(arena, name, strlen(name));
    size_t size = 0;
    for (const char *part = name; *(part += strspn(part, "/"));) {
        size_t length = strcspn(part, "/");

        if (length == 2 && part[0] == '.' && part[1] == '.')
            return error_set(err, ERR_INTEGRITY, "the name '%s' leads outside the root", name);
        if (length > NAME_MAX)
            return error_set(err, ERR_INTEGRITY, "the name '%.60s...' is too long", name);
        if (length != 1 || part[0] != '.') {
            if (size)
                clean[size++] = '/';
            memcpy(clean + size, part, length);
            size += length;
        }
        part += length;
    }
    clean[size] = '\0';
    *out = size ? clean : ".";
    return true;
}
