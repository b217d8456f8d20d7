#include "pkg/wheel/requirements_file.h"

#include <string.h>

#include "base/text.h"
#include "fs/file.h"
#include "fs/path.h"
#include "net/url.h"
#include "pkg/wheel/page.h"
#include "pkg/wheel/project_name.h"
#include "pkg/wheel/requirements_text.h"

enum { MOST_BYTES = 4 * MIB, MOST_FILES = 256 };

/* One file that is being read. */
struct reading {
    struct arena *arena;
    struct wishes *wishes;
    const char *path;
    bool as_constraints;
    const struct reading *includer;
    struct requirement *requirement; /* of the current line, if it has one */
};

static bool read_file(struct reading *reading, struct error *err);

static const char *to_url(struct arena *arena, const char *dir, const char *location)
{
    if (strstr(location, "://"))
        return location;
    if (text_starts(location, "file:"))
        location += strlen("file:");

    const char *path = path_normalize(arena, path_join(arena, dir, location));
    return arena_printf(arena, "file://%s", url_encode(arena, path, "/"));
}

/* Gives a bare path or URL the name that its file has: "./a-1-py3-none-any.whl[x]; MARKER". */
static const char *name_bare_location(struct arena *arena, const char *text, const char *dir)
{
    const char *location = text, *marker = NULL, *extras = "";
    size_t name_length = project_name_length(text);
    struct page_file file;

    if (strchr("@[", text[name_length + strspn(text + name_length, " \t")]) && strchr(text, '@'))
        return text;
    text_cut(arena, text, strstr(text, "://") ? "; " : ";", &location, &marker);
    location = text_trim(arena, location);
    if (text_ends(location, "]") && strchr(location, '[')) {
        extras = strrchr(location, '[');
        location = arena_copy(arena, location, (size_t)(extras - location));
    }

    const char *url = to_url(arena, dir, location);
    if (!page_file_from_url(arena, url, &file))
        return text;
    return arena_printf(arena, "%s%s @ %s%s%s", file.name.project, extras, url, marker ? " ;" : "",
                        marker ? marker : "");
}

static bool refuse_unlockable(struct error *err)
{
    return error_set(err, ERR_RECIPE,
                     "a folder or a repository cannot be locked as a Python package\n"
                     "Name a wheel or an sdist here, or install it with pip in a step.");
}

bool requirements_file_add(const char *text, const char *dir, const char *where,
                           struct arena *arena, struct wishes *wishes, struct requirement **out,
                           struct error *err)
{
    struct requirement requirement;
    struct page_file file;

    text = name_bare_location(arena, requirements_text_expand(arena, text), dir);
    if (*text == '.' || *text == '/' || text_starts(text, "git+"))
        return refuse_unlockable(err);
    if (!requirement_parse(arena, text, &requirement, err))
        return false;
    if (requirement.url) {
        requirement.url = to_url(arena, dir, requirement.url);
        if (!page_file_from_url(arena, requirement.url, &file))
            return refuse_unlockable(err);
        if (!text_equal(file.name.project, requirement.name))
            return error_set(err, ERR_RECIPE, "%s is not a release of %s", file.file_name,
                             requirement.name);
    }
    requirement.where = where;
    *out = VEC_ADD(arena, &wishes->requirements);
    **out = requirement;
    return true;
}

static bool include(struct reading *reading, const char *value, bool as_constraints,
                    struct error *err)
{
    struct arena *arena = reading->arena;
    const char *path = url_file_path(arena, to_url(arena, path_dir(arena, reading->path), value));

    if (!path)
        return error_set(err, ERR_RECIPE,
                         "a file on the network cannot be included, as it may change at any time\n"
                         "Keep a copy beside this file.");
    for (const struct reading *outer = reading; outer; outer = outer->includer)
        if (text_equal(outer->path, path))
            return error_set(err, ERR_RECIPE, "%s includes itself", path_leaf(path));

    struct reading inner = { arena, reading->wishes, path, as_constraints, reading, NULL };
    return read_file(&inner, err);
}

static bool add_origin(struct reading *reading, struct origins *origins, const char *name,
                       const char *value, struct error *err)
{
    struct arena *arena = reading->arena;
    const char *url = to_url(arena, path_dir(arena, reading->path), value);
    struct origin origin = { .name = name };

    if (!url_is_absolute(url))
        return error_set(err, ERR_RECIPE, "the address must be http, https, file or a path");
    strings_add(arena, &origin.urls, url);
    VEC_EACH (known, *origins) {
        if (text_equal(known->name, name))
            *known = origin;
        if (strings_contain(known->urls, url))
            return true;
    }
    VEC_PUSH(arena, origins, origin);
    return true;
}

static void add_names(struct arena *arena, struct strings *list, const char *value)
{
    struct strings names = strings_split(arena, value, ", ");

    VEC_EACH (name, names) {
        if (text_equal(*name, ":none:"))
            list->count = 0;
        else
            strings_add(arena, list, project_name_normalize(arena, *name));
    }
}

static bool add_hash(struct reading *reading, const char *value, struct error *err)
{
    struct digest digest;

    if (!reading->requirement)
        return error_set(err, ERR_RECIPE,
                         "--hash follows no requirement\n"
                         "End the line before it with a backslash.");
    if (!text_starts(value, "sha256:") || !digest_parse(text_lower(reading->arena, value), &digest))
        return error_set(err, ERR_RECIPE, "--hash must be 'sha256:' and 64 hex digits");
    strings_add(reading->arena, &reading->requirement->hashes,
                arena_strdup(reading->arena, digest_name(digest).text));
    return true;
}

enum option_id {
    OPTION_REQUIREMENT,
    OPTION_CONSTRAINT,
    OPTION_INDEX,
    OPTION_EXTRA_INDEX,
    OPTION_FIND_LINKS,
    OPTION_NO_INDEX,
    OPTION_HASH,
    OPTION_PRE,
    OPTION_PREFER_BINARY,
    OPTION_NO_BINARY,
    OPTION_ONLY_BINARY,
    OPTION_EDITABLE,
    OPTION_IGNORED,
};

static const struct option {
    const char *name, *letter;
    bool has_value;
    enum option_id id;
} options[] = {
    { "--requirement", "-r", true, OPTION_REQUIREMENT },
    { "--constraint", "-c", true, OPTION_CONSTRAINT },
    { "--index-url", "-i", true, OPTION_INDEX },
    { "--extra-index-url", NULL, true, OPTION_EXTRA_INDEX },
    { "--find-links", "-f", true, OPTION_FIND_LINKS },
    { "--no-index", NULL, false, OPTION_NO_INDEX },
    { "--hash", NULL, true, OPTION_HASH },
    { "--pre", NULL, false, OPTION_PRE },
    { "--prefer-binary", NULL, false, OPTION_PREFER_BINARY },
    { "--no-binary", NULL, true, OPTION_NO_BINARY },
    { "--only-binary", NULL, true, OPTION_ONLY_BINARY },
    { "--editable", "-e", true, OPTION_EDITABLE },
    /* A lock has a hash for everything, and plain HTTP needs no permission. */
    { "--require-hashes", NULL, false, OPTION_IGNORED },
    { "--trusted-host", NULL, true, OPTION_IGNORED },
    { "--use-feature", NULL, true, OPTION_IGNORED },
};

static bool apply_option(struct reading *reading, enum option_id id, const char *value,
                         struct error *err)
{
    struct arena *arena = reading->arena;
    struct wishes *wishes = reading->wishes;

    switch (id) {
    case OPTION_REQUIREMENT:
    case OPTION_CONSTRAINT:
        return include(reading, value, id == OPTION_CONSTRAINT, err);
    case OPTION_INDEX:
        return add_origin(reading, &wishes->indexes, "pypi", value, err);
    case OPTION_EXTRA_INDEX:
        return add_origin(reading, &wishes->indexes,
                          arena_printf(arena, "extra-index-%zu", wishes->indexes.count), value,
                          err);
    case OPTION_FIND_LINKS:
        return add_origin(reading, &wishes->find_links,
                          arena_printf(arena, "find-links-%zu", wishes->find_links.count + 1),
                          value, err);
    case OPTION_HASH:
        return add_hash(reading, value, err);
    case OPTION_EDITABLE:
        return refuse_unlockable(err);
    case OPTION_NO_INDEX:
        wishes->no_index = true;
        break;
    case OPTION_PRE:
        wishes->prereleases = true;
        break;
    case OPTION_PREFER_BINARY:
        wishes->prefer_binary = true;
        break;
    case OPTION_NO_BINARY:
        add_names(arena, &wishes->must_build, value);
        break;
    case OPTION_ONLY_BINARY:
        add_names(arena, &wishes->never_build, value);
        break;
    case OPTION_IGNORED:
        break;
    }
    return true;
}

/* Takes "--name", "--name=VALUE", "-n" and "-nVALUE". */
static const struct option *find_option(const char *word, const char **out_value)
{
    for (size_t i = 0; i < COUNT_OF(options); i++) {
        const char *rest = text_after(word, options[i].name);

        if (rest && (!*rest || *rest == '=')) {
            *out_value = *rest ? rest + 1 : NULL;
            return &options[i];
        }
        rest = options[i].letter ? text_after(word, options[i].letter) : NULL;
        if (rest) {
            *out_value = *rest ? rest : NULL;
            return &options[i];
        }
    }
    return NULL;
}

static bool read_options(struct reading *reading, const char *text, struct error *err)
{
    struct arena *arena = reading->arena;
    struct strings words = { 0 };

    if (!requirements_text_words(requirements_text_expand(arena, text), arena, &words, err))
        return false;
    for (size_t i = 0; i < words.count; i++) {
        const char *word = words.items[i], *value = NULL;
        const struct option *option = find_option(word, &value);

        if (!option)
            return error_set(err, ERR_RECIPE, "'%.*s' is no option that cloche takes here",
                             (int)strcspn(word, "=:"), word);
        if (option->has_value && !value && ++i < words.count)
            value = words.items[i];
        if (option->has_value && !value)
            return error_set(err, ERR_RECIPE, "%s needs a value", option->name);
        if (reading->requirement && option->id != OPTION_HASH)
            return error_set(err, ERR_RECIPE, "%s needs a line of its own", option->name);
        if (!apply_option(reading, option->id, value ? value : "", err))
            return false;
    }
    return true;
}

static bool read_line(struct reading *reading, const char *line, const char *where,
                      struct error *err)
{
    struct arena *arena = reading->arena;
    size_t length = 0;

    /* Options start at the first word that starts with a dash. */
    while (line[length] && (line[length] != '-' || (length && !strchr(" \t", line[length - 1]))))
        length++;
    reading->requirement = NULL;
    if (length) {
        if (!requirements_file_add(text_trim(arena, arena_copy(arena, line, length)),
                                   path_dir(arena, reading->path), where, arena, reading->wishes,
                                   &reading->requirement, err))
            return false;
        reading->requirement->is_constraint = reading->as_constraints;
    }
    return read_options(reading, line + length, err);
}

static bool read_file(struct reading *reading, struct error *err)
{
    struct arena *arena = reading->arena;
    struct requirements_lines lines = { 0 };
    struct span content;

    if (reading->wishes->files_read.count == MOST_FILES)
        return error_set(err, ERR_RECIPE, "more than %d requirements files", MOST_FILES);
    strings_add(arena, &reading->wishes->files_read, reading->path);
    if (!file_read(reading->path, MOST_BYTES, arena, &content, NULL, err)) {
        err->kind = ERR_RECIPE;
        return false;
    }
    if (!requirements_text_split(content, arena, &lines, err))
        return error_wrap(err, "%s", path_leaf(reading->path));
    VEC_EACH (line, lines) {
        const char *where = arena_printf(arena, "%s:%u", path_leaf(reading->path), line->number);

        if (!read_line(reading, line->text, where, err))
            return error_wrap(err, "%s", where);
    }
    return true;
}

bool requirements_file_read(const char *path, struct arena *arena, struct wishes *wishes,
                            struct error *err)
{
    struct reading reading = { .arena = arena, .wishes = wishes, .path = path };

    return read_file(&reading, err);
}
