#include <string.h>

#include "base/embedded.h"
#include "base/text.h"
#include "fs/path.h"
#include "net/url.h"
#include "recipe/copy.h"
#include "recipe/scalars.h"
#include "recipe/schema.h"

#define MAX_KEY_SIZE (4 * MIB)
#define SEPARATORS " \t\n,"

/* RPM capabilities such as perl(Foo::Bar) have brackets of their own. */
static size_t name_length(const char *text)
{
    size_t size = 0;

    /* The name of an RPM group may hold spaces. */
    if (text[0] == '@') {
        size = 1 + strcspn(text + 1, ",@\n");
        while (text[size - 1] == ' ')
            size--;
        return size;
    }
    for (unsigned depth = 0; text[size]; size++) {
        bool opens_relation = text[size] == '(' && strspn(text + size + 1, "<>=") > 0;

        if (depth == 0 && (opens_relation || strchr(SEPARATORS "<>=!", text[size])))
            break;
        depth += text[size] == '(';
        depth -= text[size] == ')' && depth > 0;
    }
    return size;
}

/* Reads ">= 10" or "(>= 10)", if the text starts with either, and moves past it. */
static bool take_relation(struct arena *arena, const char **text, struct package_request *request)
{
    static const struct pair relations[] = { { "==", "=" }, { "<=", "<=" }, { ">=", ">=" },
                                             { "<<", "<" }, { ">>", ">" },  { "=", "=" },
                                             { "<", "<" },  { ">", ">" } };
    const char *next = *text + strspn(*text, " \t");
    bool bracketed = *next == '(';

    next += bracketed;
    for (size_t i = 0; i < COUNT_OF(relations) && !request->relation; i++) {
        if (text_starts(next, relations[i].key)) {
            request->relation = relations[i].value;
            next += strlen(relations[i].key);
        }
    }
    if (!request->relation)
        return !bracketed;
    next += strspn(next, " \t");
    size_t size = strcspn(next, SEPARATORS "()<>=");
    request->version = arena_copy(arena, next, size);
    next += size;
    if (bracketed) {
        next += strspn(next, " \t");
        if (*next++ != ')')
            return false;
    }
    *text = next;
    return size > 0;
}

struct package_item {
    const char *name, *version;
};

static const struct field package_fields[] = {
    { "name", &text_type, offsetof(struct package_item, name), FIELD_REQUIRED, "The package" },
    { "version", &text_type, offsetof(struct package_item, version), 0,
      "An exact version, or a relation such as >= 10" },
    { 0 },
};

static const struct type package_item_type = { .fields = package_fields };

static bool decode_packages(struct decoder *decoder, const struct yaml_node *node, void *slot,
                            struct error *err)
{
    struct package_requests *requests = slot;
    struct package_item item = { 0 };
    place where = yaml_place(node, decoder->arena);

    if (node->kind == YAML_MAP && !yaml_get(node, "value")
            ? !decode_value(decoder, &package_item_type, node, &item, err)
            : !decode_value(decoder, &text_type, decode_unwrap(node), (void *)&item.name, err))
        return false;
    const char *text = item.name;
    if (item.version)
        text = arena_printf(decoder->arena, "%s %s%s", item.name,
                            strchr("<>=", item.version[0]) ? "" : "= ", item.version);

    for (const char *rest = text; *rest; rest += strspn(rest, SEPARATORS)) {
        size_t size = name_length(rest);
        struct package_request request = { .name = arena_copy(decoder->arena, rest, size),
                                           .where = where };

        rest += size;
        if (size == 0 || text_has_control(request.name) || text_equal(request.name, "-") ||
            !take_relation(decoder->arena, &rest, &request))
            return decode_fail(decoder, node, err,
                               "cannot read '%s' as a package\n"
                               "Write NAME, or NAME with one of = < <= > >= and a version.",
                               text);
        if (request.version && strchr(request.version, '*') && !text_equal(request.relation, "="))
            return decode_fail(decoder, node, err,
                               "in '%s', a version with '*' goes only with '='\nLeave the '*' out.",
                               text);
        if (requests->count >= RECIPE_MAX_PACKAGES)
            return decode_fail(decoder, node, err, "more than %d packages", RECIPE_MAX_PACKAGES);
        if (!decode_charge(decoder, node, sizeof request, err))
            return false;
        VEC_PUSH(decoder->arena, requests, request);
    }
    return true;
}

const struct type package_type = {
    .decode = decode_packages,
    .schema = SCHEMA_STRING,
    .long_form = &package_item_type,
};

static bool parse_key(struct decoder *decoder, const char *text, void *slot, struct error *err)
{
    struct signing_key *key = slot;
    const char *name = text_trim(decoder->arena, text);
    const char *prefixed = text_after(name, "preset:");
    const char *built_in = prefixed ? prefixed : name;

    if (text_starts(name, "-----BEGIN PGP")) {
        *key = (struct signing_key){ "the key in the recipe", span_of(text) };
        return true;
    }
    if (prefixed || !decoder->dir) {
        const struct embedded *file =
            embedded_find(arena_printf(decoder->arena, "rootfs/keys/%s", built_in));

        if (!file)
            return error_set(err, ERR_RECIPE, "no preset has a key named '%s'", built_in);
        *key = (struct signing_key){ built_in, file->content };
        return true;
    }
    if (strstr(name, "://"))
        return error_set(err, ERR_RECIPE,
                         "a key is a file, not an address\n"
                         "Download it, check its fingerprint and keep it beside the recipe.");
    key->name = path_leaf(name);
    return recipe_files_read(decoder->files, decode_path(decoder, name), MAX_KEY_SIZE,
                             decoder->arena, &key->content, err);
}

static const struct type key_type = {
    .parse = parse_key,
    .size = sizeof(struct signing_key),
    .schema = SCHEMA_STRING,
};

static bool finish_repository(struct decoder *decoder, const struct yaml_node *node, void *slot,
                              struct error *err)
{
    struct repository *repository = &((struct declared_repository *)slot)->repository;

    repository->where = yaml_place(node, decoder->arena);
    repository->origin.from_preset = !decoder->dir;
    if (repository->origin.urls.count == 0)
        return decode_fail(decoder, node, err, "no 'url' applies to %s", decoder->arch->name);
    if (repository->keys.count == 0 && !repository->is_unsigned)
        return decode_fail(decoder, node, err,
                           "repository '%s' has no 'key'\n"
                           "Name its signing key's file, or say 'unsigned: true'.",
                           repository->origin.name);
    if (repository->keys.count > 0 && repository->is_unsigned)
        return decode_fail(decoder, node, err,
                           "repository '%s' has both 'key' and 'unsigned'\nRemove one.",
                           repository->origin.name);
    return true;
}

#define AT(member) offsetof(struct declared_repository, member)
static const struct field repository_fields[] = {
    { "name", &name_type, AT(repository.origin.name), FIELD_REQUIRED,
      "What the lock and --mirror call it" },
    { "url", &url_type, AT(repository.origin.urls), FIELD_REQUIRED | FIELD_LIST,
      "Its address, or several to try in order" },
    { "suite", &text_type, AT(repository.suites), FIELD_WORDS,
      "deb only; ./ is a flat repository; default: the base's code name" },
    { "components", &text_type, AT(repository.components), FIELD_WORDS, "deb only; default: main" },
    { "key", &key_type, AT(repository.keys), FIELD_LIST, "Signing keys, armored or binary" },
    { "unsigned", &bool_type, AT(repository.is_unsigned), 0, "Trust it without a signature" },
    { "private", &bool_type, AT(repository.is_private), 0,
      "Do not list it for the image's own apt or dnf" },
    { "fallback", &url_type, AT(repository.origin.fallbacks), FIELD_LIST,
      "Where files go when the repository drops them" },
    { "snapshot", &url_type, AT(snapshot_urls), FIELD_LIST,
      "Its address when the recipe has a snapshot, with $(snapshot) for the date" },
    { "options", &options_type, AT(repository.options), 0, "Further settings, such as priority" },
    { "parent", &name_type, AT(repository.origin.parent), FIELD_PRESET_ONLY,
      "A repository whose mirrors carry this one too" },
    { "optional", &text_type, AT(optional), FIELD_WORDS | FIELD_PRESET_ONLY,
      "The words of 'enable' that turn it on" },
    { "optional-components", &text_type, AT(optional_components), FIELD_WORDS | FIELD_PRESET_ONLY,
      "Components that 'enable' adds" },
    { "frozen", &bool_type, AT(repository.is_frozen), FIELD_PRESET_ONLY, "It never changes" },
    { "check-packages", &text_type, AT(repository.check_packages), FIELD_WORDS | FIELD_PRESET_ONLY,
      "Packages that show whether a mirror still has what the index lists" },
    { "optional-folder", &text_type, AT(repository.origin.optional_folder), FIELD_PRESET_ONLY,
      "A first folder of its paths that some mirrors leave out" },
    { 0 },
};
#undef AT

const struct type repository_type = {
    .fields = repository_fields,
    .finish = finish_repository,
    .size = sizeof(struct declared_repository),
    .named = true,
};

static bool require_one_of(struct decoder *decoder, const struct yaml_node *node,
                           struct strings keys, struct error *err)
{
    size_t given = 0;

    VEC_EACH (key, keys) {
        const struct yaml_node *value = yaml_get(node, *key);

        given += value && (!value->is_null || text_equal(*key, "content"));
    }
    if (given != 1)
        return decode_fail(decoder, node, err, "give exactly one of: %s",
                           strings_join(decoder->arena, keys, ", "));
    return true;
}

static bool require_companion(struct decoder *decoder, const struct yaml_node *node,
                              const char *key, const char *companion, struct error *err)
{
    if (yaml_get(node, key) && !yaml_get(node, companion))
        return decode_fail(decoder, yaml_get(node, key), err, "'%s' applies only with '%s'", key,
                           companion);
    return true;
}

static bool decode_content(struct decoder *decoder, const struct yaml_node *node, void *slot,
                           struct error *err)
{
    const char *text = NULL;

    if (!decode_text(decoder, node, &text, err))
        return false;
    *(struct span *)slot = span_of(text);
    return true;
}

static const struct type content_type = { .decode = decode_content, .schema = SCHEMA_SCALAR };

/* A lock may hold neither a credential nor a host's path, so such an address is split: the lock
 * gets the file's name, and the rest stays in the recipe as an origin. */
static bool split_private_url(struct decoder *decoder, const struct yaml_node *node,
                              struct recipe_file *file, struct error *err)
{
    struct arena *arena = decoder->arena;
    struct url url = url_parse(arena, file->url);

    if (!url.userinfo && !text_equal(url.scheme, "file"))
        return true;
    if (url.query)
        return decode_fail(decoder, node, err,
                           "an address with a query may not hold a password\nPut it in ~/.netrc.");
    file->leaf = text_percent_decode(arena, path_leaf(url.path)).data;
    url.path = path_dir(arena, url.path);
    url.fragment = NULL;
    file->origin.name = arena_printf(arena, "file:%s", file->path);
    strings_add(arena, &file->origin.urls, url_format(arena, url));
    return true;
}

static bool finish_file(struct decoder *decoder, const struct yaml_node *node, void *slot,
                        struct error *err)
{
    struct recipe_file *file = slot;

    file->where = yaml_place(node, decoder->arena);
    file->has_mode = yaml_get_text(node, "mode") != NULL;
    if (!file->has_mode)
        file->mode = 0644;
    if (file->strip && !file->unpack)
        return decode_fail(decoder, node, err, "'strip' applies only with 'unpack: true'");
    if (file->unpack && (yaml_get(node, "mode") || yaml_get(node, "content")))
        return decode_fail(decoder, node, err,
                           "'unpack' goes with neither 'mode' nor 'content'\n"
                           "Give the archive as 'url' or 'from'. Its members keep their run bits.");
    if (!require_one_of(decoder, node, STRINGS("content", "from", "url"), err) ||
        !require_companion(decoder, node, "sha256", "url", err) ||
        !require_companion(decoder, node, "exclude", "from", err))
        return false;
    if (file->from && !copy_read(decoder, node, file, err))
        return false;
    if (!file->is_folder && text_equal(file->path, "/"))
        return decode_fail(decoder, yaml_get(node, "path"), err,
                           "path: may not be the root folder, unless 'from' is a folder");
    return !file->url || split_private_url(decoder, node, file, err);
}

#define AT(member) offsetof(struct recipe_file, member)
static const struct field file_fields[] = {
    { "path", &inner_folder_type, AT(path), FIELD_REQUIRED, "Where it goes in the image" },
    { "content", &content_type, AT(content), 0, "Its text" },
    { "from", &host_path_type, AT(from), 0, "A file or folder beside the recipe to copy" },
    { "exclude", &text_type, AT(exclude), FIELD_LIST,
      "Patterns for what to leave out of a folder" },
    { "url", &url_type, AT(url), 0, "An address to download it from" },
    { "sha256", &sha256_type, AT(sha256), 0,
      "The download's hash; default: recorded when locking" },
    { "mode", &mode_type, AT(mode), 0, "In octal; default: 0644, or 0755 for a program in `from`" },
    { "unpack", &bool_type, AT(unpack), 0, "It is a tar or zip archive to unpack into the path" },
    { "strip", &count_type, AT(strip), 0, "Leading folders to drop from the archive's names" },
    { 0 },
};
#undef AT

const struct type file_type = {
    .fields = file_fields,
    .finish = finish_file,
    .size = sizeof(struct recipe_file),
    .named = true,
};

static bool parse_git(struct decoder *decoder, const char *text, void *slot, struct error *err)
{
    const char **address = slot;

    if (!text_type.parse(decoder, text, slot, err))
        return false;
    if (**address == '-' || text_has_control(*address))
        return error_set(err, ERR_RECIPE, "this is not a git address");
    /* As for git itself, a colon before any slash means a remote. */
    if ((*address)[strcspn(*address, ":/")] != ':')
        *address = decode_path(decoder, *address);
    return true;
}

static const struct type git_type = { .parse = parse_git, .schema = SCHEMA_STRING };

static bool finish_source(struct decoder *decoder, const struct yaml_node *node, void *slot,
                          struct error *err)
{
    ((struct source *)slot)->where = yaml_place(node, decoder->arena);
    return require_one_of(decoder, node, STRINGS("source-package", "url", "git"), err) &&
           require_companion(decoder, node, "sha256", "url", err) &&
           require_companion(decoder, node, "strip", "url", err) &&
           require_companion(decoder, node, "ref", "git", err);
}

#define AT(member) offsetof(struct source, member)
static const struct field source_fields[] = {
    { "source-package", &text_type, AT(package), 0, "A source package of the distribution" },
    { "url", &url_type, AT(url), 0, "An archive to download" },
    { "sha256", &sha256_type, AT(sha256), 0, "The archive's hash; default: recorded when locking" },
    { "strip", &count_type, AT(strip), 0, "Leading folders to drop from the archive's names" },
    { "git", &git_type, AT(git), 0, "A git repository" },
    { "ref", &text_type, AT(ref), 0, "Its branch, tag or commit" },
    { "into", &inside_type, AT(into), 0, "The folder of the workspace that gets it" },
    { 0 },
};
#undef AT

const struct type source_type = {
    .fields = source_fields,
    .finish = finish_source,
    .size = sizeof(struct source),
};

static bool parse_mount_point(struct decoder *decoder, const char *text, void *slot,
                              struct error *err)
{
    const char **path = slot;

    if (!inner_path_type.parse(decoder, text, slot, err))
        return false;
    if (path_under(*path, "/proc") || path_under(*path, "/sys") || path_under(*path, "/dev"))
        return error_set(err, ERR_RECIPE,
                         "'%s' belongs to the sandbox\nChoose a path outside /proc, /sys and /dev. "
                         "--device passes a device through.",
                         *path);
    return true;
}

const struct type mount_point_type = {
    .parse = parse_mount_point,
    .size = sizeof(const char *),
    .schema = SCHEMA_STRING,
};

#define AT(member) offsetof(struct recipe_mount, member)
static const struct field mount_fields[] = {
    { "name", &name_type, AT(name), FIELD_REQUIRED, "What --mount calls it" },
    { "at", &mount_point_type, AT(at), FIELD_REQUIRED, "Where steps see it" },
    { "writable", &bool_type, AT(writable), 0, "Whether steps may change it" },
    { 0 },
};
#undef AT

const struct type mount_type = {
    .fields = mount_fields,
    .size = sizeof(struct recipe_mount),
    .named = true,
};

static bool parse_step_name(struct decoder *decoder, const char *text, void *slot,
                            struct error *err)
{
    const char *name = text_trim(decoder->arena, text);

    /* It becomes logs/NAME.log. */
    if (!*name || strchr(".-", *name) || strchr(name, '/') || strpbrk(name, "\t\n") ||
        text_has_control(name) || strlen(name) > RECIPE_MAX_NAME)
        return error_set(err, ERR_RECIPE,
                         "'%s' cannot name a step\nUse one line of up to %d bytes, with no '/', "
                         "that does not start with '.' or '-'.",
                         name, RECIPE_MAX_NAME);
    *(const char **)slot = name;
    return true;
}

static const struct type step_name_type = { .parse = parse_step_name, .schema = SCHEMA_SCALAR };

static bool finish_step(struct decoder *decoder, const struct yaml_node *node, void *slot,
                        struct error *err)
{
    struct step *step = slot;

    step->where = yaml_place(node, decoder->arena);
    VEC_EACH (secret, step->secrets) {
        if (strings_contain(step->pass_env, *secret))
            return decode_fail(decoder, node, err,
                               "'%s' is under both 'secrets' and 'pass-env'\n"
                               "Remove it from 'pass-env', whose values are recorded.",
                               *secret);
    }
    return true;
}

#define AT(member) offsetof(struct step, member)
static const struct field step_fields[] = {
    { "name", &step_name_type, AT(name), FIELD_REQUIRED, "What commands and reports call it" },
    { "run", &script_type, AT(run), FIELD_REQUIRED, "Its commands, for bash -eo pipefail" },
    { "workdir", &text_type, AT(workdir), 0, "Where it starts; default: /src" },
    { "env", &env_type, AT(env), 0, "Further variables" },
    { "timeout", &duration_type, AT(timeout_s), 0, "Its time limit, such as 90m" },
    { "memory", &size_type, AT(memory_bytes), 0, "Its memory limit, such as 10G" },
    { "cpu", &cpu_type, AT(cpu), 0, "The emulated processor, in place of the recipe's" },
    { "artifacts", &text_type, AT(artifacts), FIELD_LIST, "Globs of files to keep" },
    { "junit", &text_type, AT(junit), FIELD_LIST, "Globs of its JUnit XML files" },
    { "retries", &count_type, AT(retries), 0, "How often to try again after a failure" },
    { "always", &bool_type, AT(always), 0, "Run even after an earlier step failed" },
    { "network", &bool_type, AT(network), 0, "Give it the host's network" },
    { "pass-env", &variable_type, AT(pass_env), FIELD_WORDS,
      "Variables from the host, recorded in the replay" },
    { "secrets", &variable_type, AT(secrets), FIELD_WORDS,
      "Variables from the host, masked and never recorded" },
    { 0 },
};
#undef AT

const struct type step_type = {
    .fields = step_fields,
    .finish = finish_step,
    .size = sizeof(struct step),
    .named = true,
};

#define AT(member) offsetof(struct known_failure, member)
static const struct field known_failure_fields[] = {
    { "test", &text_type, AT(test), FIELD_REQUIRED, "A glob for the test's classname::name" },
    { "reason", &text_type, AT(reason), 0, "Why it fails" },
    { "link", &text_type, AT(link), 0, "Where it is tracked" },
    { 0 },
};
#undef AT

const struct type known_failure_type = {
    .fields = known_failure_fields,
    .size = sizeof(struct known_failure),
};

static bool finish_waiver(struct decoder *decoder, const struct yaml_node *node, void *slot,
                          struct error *err)
{
    (void)err;
    ((struct waiver *)slot)->where = yaml_place(node, decoder->arena);
    return true;
}

#define AT(member) offsetof(struct waiver, member)
static const struct field waiver_fields[] = {
    { "rule", &name_type, AT(rule), FIELD_REQUIRED, "The audit's rule" },
    { "file", &text_type, AT(file), 0, "A glob for the files that it is waived for" },
    { "reason", &text_type, AT(reason), 0, "Why the finding is acceptable" },
    { 0 },
};
#undef AT

const struct type waiver_type = {
    .fields = waiver_fields,
    .finish = finish_waiver,
    .size = sizeof(struct waiver),
};
