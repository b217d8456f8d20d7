/* Applies the rules of rootfs/cleanup/, and makes a few caches again in a fixed form. */
#include "image/normalize.h"

#include "base/embedded.h"
#include "base/text.h"
#include "fs/path.h"
#include "fs/rewrite.h"
#include "fs/walk.h"
#include "image/git_config.h"
#include "image/keystore.h"
#include "image/shadow.h"
#include "image/state.h"
#include "image/tex_index.h"
#include "pkg/bytecode.h"

#define MAX_FILE_SIZE (64 * MIB)

struct cleanup {
    struct assembly *assembly;
    struct arena *arena;
    struct strings kept;
};

static bool remove_generated(struct cleanup *cleanup, const char *path, struct error *err)
{
    struct tree root = cleanup->assembly->root;
    struct strings names = { 0 };
    struct stat status;

    if (!tree_lstat(root, path, &status))
        return true;
    if (S_ISDIR(status.st_mode) && !tree_list(root, path, cleanup->arena, &names, err))
        return false;

    bool holds_more = false;
    VEC_EACH (name, names) {
        const char *child = path_join(cleanup->arena, path, *name);
        struct stat left;

        if (!remove_generated(cleanup, child, err))
            return false;
        holds_more |= tree_lstat(root, child, &left);
    }
    if (holds_more || strings_contain(cleanup->kept, path) ||
        !assembly_is_generated(cleanup->assembly, &status))
        return true;
    return tree_remove(root, path, err);
}

static bool is_generated_file(const struct assembly *assembly, const char *path)
{
    struct stat status;

    return tree_lstat(assembly->root, path, &status) && S_ISREG(status.st_mode) &&
           assembly_is_generated(assembly, &status);
}

static bool empty_generated(const struct assembly *assembly, const char *path, struct error *err)
{
    return !is_generated_file(assembly, path) ||
           rewrite_save(assembly->root, path, span_of(""), err);
}

static bool sort_generated(const struct assembly *assembly, const char *path,
                           struct span (*sort)(struct span content, struct arena *arena),
                           struct error *err)
{
    AUTO_ARENA struct arena *arena = arena_new();
    struct span content;

    if (!is_generated_file(assembly, path))
        return true;
    return rewrite_load(assembly->root, path, MAX_FILE_SIZE, arena, &content, err) &&
           rewrite_save(assembly->root, path, sort(content, arena), err);
}

/* Debian's script adds the manuals in the order in which `find` lists them. */
static bool remake_info_index(struct assembly *assembly, const char *path, struct error *err)
{
    static const char script[] = "find() { command find \"$@\" | LC_ALL=C sort; }\n"
                                 ". /usr/sbin/update-info-dir";

    return !is_generated_file(assembly, path) ||
           !tree_exists(assembly->root, "/usr/sbin/update-info-dir") ||
           assembly_run(assembly, "update-info-dir", STRINGS("/bin/sh", "-c", script), NULL, err);
}

static bool apply_rule(struct cleanup *cleanup, const char *verb, const char *path,
                       struct error *err)
{
    if (text_equal(verb, "keep")) {
        strings_add(cleanup->arena, &cleanup->kept, path);
        return true;
    }
    if (text_equal(verb, "empty"))
        return empty_generated(cleanup->assembly, path, err);
    if (text_equal(verb, "sort-tex-index"))
        return sort_generated(cleanup->assembly, path, tex_index_sort, err);
    if (text_equal(verb, "sort-git-lfs"))
        return sort_generated(cleanup->assembly, path, git_config_sort_lfs, err);
    if (text_equal(verb, "remake-info-index"))
        return remake_info_index(cleanup->assembly, path, err);
    if (text_equal(verb, "dangling"))
        return tree_exists(cleanup->assembly->root, path) || remove_generated(cleanup, path, err);
    if (text_equal(verb, "remove"))
        return remove_generated(cleanup, path, err);
    return error_set(err, ERR_SYSTEM, "unknown cleanup rule '%s'", verb);
}

static bool apply_file(struct assembly *assembly, unsigned format, const char *name,
                       struct error *err)
{
    AUTO_ARENA struct arena *arena = arena_new();
    const struct embedded *file =
        embedded_find(arena_printf(arena, "rootfs/cleanup/%u/%s.txt", format, name));
    struct strings lines = strings_split(arena, file ? file->content.data : NULL, "\n");
    struct cleanup cleanup = { .assembly = assembly, .arena = arena };

    VEC_EACH (line, lines) {
        const char *verb, *pattern;
        struct strings paths;

        if (**line == '#' || !text_cut(arena, *line, " ", &verb, &pattern))
            continue;
        if (!tree_glob(assembly->root, pattern, arena, &paths, err))
            return false;
        VEC_EACH (path, paths)
            if (!apply_rule(&cleanup, verb, *path, err))
                return false;
    }
    return true;
}

static bool apply_rules(struct assembly *assembly, const char *name, struct error *err)
{
    for (unsigned format = 1; format <= assembly->format->number; format++)
        if (!apply_file(assembly, format, name, err))
            return false;
    return true;
}

struct font_search {
    struct assembly *assembly;
    bool found;
};

static bool derive_uuid(void *context, struct walk_item *item, struct error *err)
{
    struct font_search *search = context;
    struct assembly *assembly = search->assembly;

    if (!text_equal(item->name, ".uuid") || !assembly_is_generated(assembly, &item->status))
        return true;
    search->found = true;

    struct hex hex = digest_hex(digest_of(item->path, span_of(item->path).size));
    const char *uuid = arena_printf(assembly->arena, "%.8s-%.4s-4%.3s-8%.3s-%.12s", hex.text,
                                    hex.text + 8, hex.text + 12, hex.text + 15, hex.text + 18);
    return tree_write(assembly->root, item->path, span_of(uuid), 0644, err);
}

/* fontconfig 2.13 names each cache after a random id that it leaves in the font folder, and
 * writes that folder's time into it. */
static bool remake_font_caches(struct assembly *assembly, struct error *err)
{
    static const char script[] =
        "rm -f /var/cache/fontconfig/*.cache-*\n"
        "find /usr/share/fonts /usr/local/share/fonts -type d -newermt @$SOURCE_DATE_EPOCH \\\n"
        "    -exec touch -d @$SOURCE_DATE_EPOCH {} +\n"
        "fc-cache -s";
    struct font_search search = { .assembly = assembly };

    if (!walk_tree(assembly->root, "/usr/share/fonts", derive_uuid, &search, err) ||
        !walk_tree(assembly->root, "/usr/local/share/fonts", derive_uuid, &search, err))
        return false;
    return !search.found || !tree_exists(assembly->root, "/usr/bin/fc-cache") ||
           assembly_run(assembly, "fc-cache", STRINGS("/bin/sh", "-c", script), NULL, err);
}

static bool sort_java_keystore(struct assembly *assembly, const char *path, struct error *err)
{
    AUTO_ARENA struct arena *arena = arena_new();
    struct span keystore, settled;
    struct stat status;

    if (!tree_lstat(assembly->root, path, &status) || !S_ISREG(status.st_mode) ||
        !assembly_is_generated(assembly, &status))
        return true;
    if (!tree_read(assembly->root, path, MAX_FILE_SIZE, arena, &keystore, NULL, err))
        return false;
    return !keystore_settle(keystore, assembly->epoch, arena, &settled) ||
           tree_write(assembly->root, path, settled, status.st_mode & 0777, err);
}

static bool normalize_caches(struct assembly *assembly, struct error *err)
{
    struct strings keystores =
        STRINGS("/etc/ssl/certs/java/cacerts", "/etc/pki/ca-trust/extracted/java/cacerts");

    if (!remake_font_caches(assembly, err))
        return false;
    VEC_EACH (path, keystores)
        if (!sort_java_keystore(assembly, *path, err))
            return false;
    return true;
}

bool normalize_image(struct assembly *assembly, const struct ecosystem *ecosystem,
                     struct error *err)
{
    if (!normalize_caches(assembly, err) || !assembly_own_file(assembly, "/etc/shadow", err) ||
        !assembly_own_file(assembly, "/etc/shadow-", err) ||
        !shadow_clamp(assembly->root, assembly->epoch, err))
        return false;
    return apply_rules(assembly, "common", err) &&
           (!ecosystem || apply_rules(assembly, ecosystem->name, err));
}

bool normalize_system(struct assembly *assembly, const struct ecosystem *ecosystem,
                      struct error *err)
{
    return state_leave_out(assembly, err) && bytecode_redo(assembly, err) &&
           normalize_image(assembly, ecosystem, err);
}
