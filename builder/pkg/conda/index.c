#include "pkg/conda/index.h"

#include <string.h>

#include "base/interrupt.h"
#include "base/text.h"
#include "format/json.h"
#include "format/reader.h"
#include "fs/file.h"

#define LARGEST_INDEX (4 * GIB)
enum { LARGEST_RECORD = 1 << 20, MOST_BUILDS = 20000, RECORD_DEPTH = 3 };

/* Follows strings and nesting in {"packages": {"FILE": {...}}}, and keeps only wanted records. */
struct splitter {
    struct arena *arena;
    const char *subdir;
    struct strings names;
    struct conda_builds builds;

    unsigned depth;
    bool in_string, escaped, keeping, complete;
    struct buffer key, record;
    uint64_t size;
};

static void splitter_release(struct splitter *splitter)
{
    buffer_release(&splitter->key);
    buffer_release(&splitter->record);
}

static bool is_wanted(const struct splitter *splitter)
{
    VEC_EACH (name, splitter->names) {
        const char *rest = text_after(buffer_text(&splitter->key), *name);

        if (rest && rest[0] == '-' && rest[1] >= '0' && rest[1] <= '9')
            return true;
    }
    return false;
}

static bool is_plain_word(const char *text)
{
    return text && *text &&
           !text[strspn(text,
                        "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789._+-")];
}

/* Old records have no SHA-256, and cannot be locked. */
static bool add_record(struct splitter *splitter, struct error *err)
{
    struct arena *arena = splitter->arena;
    const char *file = buffer_text(&splitter->key);
    AUTO_JSON json_t *record = NULL;

    if (!json_parse(buffer_span(&splitter->record), &record, err))
        return error_wrap(err, "the record of %s", file);

    const char *name = json_get_text(record, "name"), *version = json_get_text(record, "version");
    const char *label = json_get_text(record, "build"), *hash = json_get_text(record, "sha256");
    const json_t *depends = json_object_get(record, "depends");
    json_int_t size = json_integer_value(json_object_get(record, "size"));
    struct conda_build build = {
        .entry = { .kind = "conda", .repository = CONDA_ORIGIN, .size = (uint64_t)size },
        .number = json_integer_value(json_object_get(record, "build_number")),
        .timestamp = json_integer_value(json_object_get(record, "timestamp")),
    };
    if (!is_plain_word(file) || !is_plain_word(version) || !is_plain_word(label) || !name ||
        !strings_contain(splitter->names, name) || size <= 0 || !hash ||
        !digest_parse(hash, &build.entry.digest))
        return true;
    if (splitter->builds.count == MOST_BUILDS)
        return error_set(err, ERR_INTEGRITY, "it has over %d builds of %s", MOST_BUILDS, name);
    build.entry.name = arena_strdup(arena, name);
    build.entry.version = arena_strdup(arena, version);
    build.entry.arch = splitter->subdir;
    build.entry.path = arena_printf(arena, "%s/%s", splitter->subdir, file);
    pairs_set(arena, &build.entry.notes, "build", arena_strdup(arena, label));
    for (size_t i = 0; i < json_array_size(depends); i++)
        if (json_is_string(json_array_get(depends, i)))
            strings_add(arena, &build.depends,
                        arena_strdup(arena, json_string_value(json_array_get(depends, i))));
    VEC_PUSH(arena, &splitter->builds, build);
    return true;
}

static bool split_byte(struct splitter *splitter, char byte, struct error *err)
{
    if (splitter->keeping)
        buffer_add_char(&splitter->record, byte);
    if (splitter->in_string) {
        splitter->in_string = splitter->escaped || byte != '"';
        splitter->escaped = !splitter->escaped && byte == '\\';
        if (splitter->in_string && splitter->depth == RECORD_DEPTH - 1)
            buffer_add_char(&splitter->key, byte);
    } else if (byte == '"') {
        splitter->in_string = true;
        if (splitter->depth == RECORD_DEPTH - 1)
            buffer_truncate(&splitter->key, 0);
    } else if (byte == '{' || byte == '[') {
        if (++splitter->depth == RECORD_DEPTH && byte == '{' && is_wanted(splitter)) {
            splitter->keeping = true;
            buffer_truncate(&splitter->record, 0);
            buffer_add_char(&splitter->record, byte);
        }
    } else if ((byte == '}' || byte == ']') && splitter->depth) {
        splitter->complete = --splitter->depth == 0;
        if (splitter->keeping && splitter->depth < RECORD_DEPTH) {
            splitter->keeping = false;
            return add_record(splitter, err);
        }
    }
    return true;
}

static bool split(void *context, const void *data, size_t size, struct error *err)
{
    struct splitter *splitter = context;

    splitter->size += size;
    for (size_t i = 0; i < size; i++)
        if (!split_byte(splitter, ((const char *)data)[i], err))
            return false;
    if (splitter->size > LARGEST_INDEX || splitter->record.size > LARGEST_RECORD ||
        splitter->key.size > LARGEST_RECORD)
        return error_set(err, ERR_INTEGRITY, "it, or one of its records, is too large");
    return interrupt_check(err);
}

static int compare_builds(const void *left, const void *right)
{
    const struct conda_build *a = left, *b = right;
    int order = strverscmp(b->entry.version, a->entry.version);

    if (order == 0 && a->number != b->number)
        order = a->number > b->number ? -1 : 1;
    if (order == 0 && a->timestamp != b->timestamp)
        order = a->timestamp > b->timestamp ? -1 : 1;
    return order ? order : strcmp(a->entry.path, b->entry.path);
}

bool conda_index_find(struct fetcher *fetcher, const struct origin *origin, const char *subdir,
                      struct strings names, struct arena *arena, struct conda_builds *out,
                      struct error *err)
{
    CLEANUP(splitter_release) struct splitter splitter = { arena, subdir, names, .depth = 0 };
    struct document_request request = {
        .origin = origin,
        .path = arena_printf(arena, "%s/repodata.json.zst", subdir),
        .limit = LARGEST_INDEX,
        .optional = true,
    };
    AUTO_READER struct reader *reader = NULL;
    AUTO_FD int fd = -1;
    struct document index;

    if (!fetch_document(fetcher, &request, arena, &index, err))
        return false;
    if (!index.found) {
        request.path = arena_printf(arena, "%s/repodata.json", subdir);
        request.optional = false;
        if (!fetch_document(fetcher, &request, arena, &index, err))
            return false;
    }
    if (!file_open(index.file, &fd, err) || !reader_open_fd(fd, READER_STREAM, &reader, err) ||
        !reader_copy(reader, (struct sink){ split, &splitter }, err))
        return error_wrap(err, "%s", index.url);
    if (!splitter.complete || splitter.depth)
        return error_set(err, ERR_INTEGRITY, "%s is cut short, or is no conda index", index.url);
    VEC_SORT(&splitter.builds, compare_builds);
    *out = splitter.builds;
    return true;
}

const char *conda_dependency(const struct conda_build *build, const char *name)
{
    VEC_EACH (dependency, build->depends) {
        const char *rest = text_after(*dependency, name);

        if (rest && (*rest == ' ' || !*rest))
            return rest + (*rest == ' ');
    }
    return NULL;
}

const struct conda_build *conda_find_exact(struct conda_builds builds, const char *name,
                                           const char *version_and_build)
{
    VEC_EACH (build, builds) {
        const char *rest = text_after(version_and_build, build->entry.version);

        if (text_equal(build->entry.name, name) && rest && *rest == ' ' &&
            text_equal(rest + 1, pairs_get(build->entry.notes, "build")))
            return build;
    }
    return NULL;
}
