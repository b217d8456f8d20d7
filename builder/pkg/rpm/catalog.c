#include "pkg/rpm/catalog.h"

#include <fnmatch.h>
#include <solv/repo_solv.h>
#include <solv/repo_write.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "base/interrupt.h"
#include "base/log.h"
#include "base/text.h"
#include "fs/path.h"
#include "pkg/inputs.h"
#include "pkg/rpm/database.h"
#include "pkg/rpm/package.h"
#include "pkg/rpm/readers.h"

struct rpm_repository *rpm_catalog_repository(const Solvable *solvable)
{
    return solvable->repo->appdata;
}

const char *rpm_catalog_version(const Solvable *solvable)
{
    const char *version = pool_id2str(solvable->repo->pool, solvable->evr);

    return text_starts(version, "0:") ? version + 2 : version;
}

const char *rpm_catalog_label(const Solvable *solvable, struct arena *arena)
{
    const Pool *pool = solvable->repo->pool;

    return arena_printf(arena, "%s-%s.%s", pool_id2str(pool, solvable->name),
                        rpm_catalog_version(solvable), pool_id2str(pool, solvable->arch));
}

static void stream_release(FILE **stream)
{
    if (*stream)
        fclose(*stream);
}
#define AUTO_STREAM CLEANUP(stream_release)

/* libsolv reads from stdio alone. */
struct xml_source {
    struct reader *reader;
    uint64_t size;
    bool failed;
    struct error *err;
};

static ssize_t read_xml(void *cookie, char *buffer, size_t capacity)
{
    struct xml_source *source = cookie;
    size_t size = 0;

    source->failed = source->failed || !interrupt_check(source->err) ||
                     !reader_read(source->reader, buffer, capacity, &size, source->err);
    source->size += size;
    if (source->size > RPM_XML_MOST_BYTES)
        source->failed = !error_set(source->err, ERR_INTEGRITY, "it unpacks to more than %ju GiB",
                                    (uintmax_t)(RPM_XML_MOST_BYTES / GIB));
    return source->failed ? -1 : (ssize_t)size;
}

static bool parse_xml(Repo *repo, int fd, int flags, struct error *err)
{
    AUTO_READER struct reader *reader = NULL;
    const struct rpm_readers *solv;

    if (!rpm_readers_get(&solv, err) || !reader_open_fd(fd, READER_STREAM, &reader, err))
        return false;

    struct xml_source source = { .reader = reader, .err = err };
    AUTO_STREAM FILE *stream =
        fopencookie(&source, "r", (cookie_io_functions_t){ .read = read_xml });
    if (!stream)
        return error_errno(err, "open a stream");
    if (solv->repo_add_rpmmd(repo, stream, NULL, flags) && !source.failed)
        return error_set(err, ERR_INTEGRITY, "it is malformed: %s", pool_errstr(repo->pool));
    return !source.failed;
}

static bool load_xml(Repo *repo, const struct rpm_metadata *file, int flags, bool *out_found,
                     struct error *err)
{
    const struct rpm_repository *repository = repo->appdata;
    AUTO_FD int fd = -1;

    if (!rpm_repository_fetch(repository, file, &fd, out_found, err))
        return false;
    if (out_found && !*out_found)
        return true;
    return parse_xml(repo, fd, flags, err) ||
           error_wrap(err, "repository %s: %s", repository->label, file->location);
}

/* The variants of a matrix share repositories, and libsolv's own form loads far faster than XML. */
static void remember_parsed(const struct resolve_request *request, const char *key, Repo *repo)
{
    char *data = NULL;
    size_t size = 0;
    FILE *stream = open_memstream(&data, &size);
    bool written = stream && repo_write(repo, stream) == 0;

    if (stream && fclose(stream) == 0 && written) {
        struct span *parsed = ARENA_NEW(request->arena, struct span);

        *parsed = (struct span){ arena_copy(request->arena, data, size), size };
        map_put(request->arena, request->shared, arena_strdup(request->arena, key), parsed);
    }
    free(data);
}

static bool load_primary(struct rpm_catalog *catalog, Repo *repo, struct error *err)
{
    const struct resolve_request *request = catalog->request;
    const struct rpm_metadata *primary = rpm_repository_find(repo->appdata, "primary");
    const char *key = arena_printf(catalog->arena, "rpm primary %s", primary->hash);
    const struct span *parsed = request->shared ? map_get(request->shared, key) : NULL;

    if (parsed) {
        AUTO_STREAM FILE *stream = fmemopen((char *)parsed->data, parsed->size, "r");

        return (stream && repo_add_solv(repo, stream, 0) == 0) ||
               error_set(err, ERR_SYSTEM, "load parsed metadata: %s", pool_errstr(repo->pool));
    }
    if (!load_xml(repo, primary, 0, NULL, err))
        return false;
    if (request->shared)
        remember_parsed(request, key, repo);
    return true;
}

static Repo *create_repo(Pool *pool, struct rpm_repository *repository)
{
    Repo *repo = repo_create(pool, repository->settings->origin.name);

    repo->appdata = repository;
    repo->priority = repository->priority;
    return repo;
}

static bool add_header(Repo *repo, const struct rpm_header *header, Id *out, struct error *err)
{
    AUTO_BUFFER struct buffer file = { 0 };
    const struct rpm_readers *solv;

    if (!rpm_readers_get(&solv, err))
        return false;
    rpm_package_wrap(header, &file);

    AUTO_STREAM FILE *stream = fmemopen(file.data, file.size, "r");
    void *state = solv->rpm_state_create(repo->pool, NULL);
    void *handle = stream ? solv->rpm_byfp(state, stream, "header") : NULL;
    *out = handle ? solv->repo_add_rpm_handle(repo, handle,
                                              RPM_ADD_NO_RPMLIBREQS | REPO_REUSE_REPODATA |
                                                  REPO_NO_INTERNALIZE)
                  : 0;
    solv->rpm_state_free(state);
    return *out || error_set(err, ERR_INTEGRITY, "the header of %s cannot be read: %s",
                             rpm_header_text(header, RPM_TAG_NAME), pool_errstr(repo->pool));
}

static bool load_installed(struct rpm_catalog *catalog, struct tree root, struct error *err)
{
    AUTO_ARENA struct arena *arena = arena_new();
    Repo *repo = repo_create(catalog->pool, "the base image");
    struct rpm_headers headers;
    Id added;

    if (!rpm_database_read(root, arena, &headers, err))
        return error_wrap(err, "the base image");
    VEC_EACH (header, headers) {
        if (!add_header(repo, header, &added, err))
            return error_wrap(err, "the base image");
    }
    repo_internalize(repo);
    pool_set_installed(catalog->pool, repo);
    return true;
}

static struct rpm_repository *repository_of(const struct rpm_catalog *catalog,
                                            const struct lock_entry *entry)
{
    VEC_EACH (repository, catalog->repositories) {
        if (text_equal(repository->settings->origin.name, entry->repository) &&
            (!*repository->folder || path_under(entry->path, repository->folder)))
            return repository;
    }
    return NULL;
}

static bool restore_dropped(struct rpm_catalog *catalog, const struct lock_entry *entry,
                            struct error *err)
{
    const struct resolve_request *request = catalog->request;
    struct rpm_repository *repository = repository_of(catalog, entry);
    AUTO_ARENA struct arena *arena = arena_new();
    AUTO_FD int fd = -1;
    struct rpm_package package;
    Id added;

    if (!repository)
        return true;

    Repo *repo = create_repo(catalog->pool, repository);
    if (!inputs_open(request->fetcher, request->recipe, request->locked, entry, &fd, err) ||
        !rpm_package_read(fd, arena, &package, err) ||
        !add_header(repo, &package.header, &added, err)) {
        error_prepend(err, "%s %s is locked, but has left %s", entry->name, entry->version,
                      repository->label);
        return error_hint(err, "Run `cloche lock --update %s` to move on", entry->name);
    }
    repo_internalize(repo);
    map_put(catalog->arena, &catalog->restored,
            rpm_catalog_label(pool_id2solvable(catalog->pool, added), catalog->arena), entry);
    return true;
}

/* No service keeps yum repositories by date. But a vault holds every update of its release, so
 * leaving out later builds gives the archive as it was. */
static bool is_after(Solvable *solvable, const char *snapshot)
{
    time_t built = (time_t)solvable_lookup_num(solvable, SOLVABLE_BUILDTIME, 0);
    struct tm parts;
    char stamp[32];

    return gmtime_r(&built, &parts) && strftime(stamp, sizeof stamp, "%Y%m%dT%H%M%SZ", &parts) &&
           strcmp(stamp, snapshot) > 0;
}

static bool is_excluded(Solvable *solvable, const char *snapshot)
{
    const struct rpm_repository *repository = rpm_catalog_repository(solvable);

    if (!repository)
        return false;
    VEC_EACH (pattern, repository->excluded) {
        if (fnmatch(*pattern, pool_id2str(solvable->repo->pool, solvable->name), 0) == 0)
            return true;
    }
    return snapshot && repository->settings->origin.from_preset && is_after(solvable, snapshot);
}

static void drop_excluded(Pool *pool, const char *snapshot)
{
    Id id;

    FOR_POOL_SOLVABLES(id)
    {
        Solvable *solvable = pool_id2solvable(pool, id);

        if (is_excluded(solvable, snapshot))
            repo_free_solvable(solvable->repo, id, 0);
    }
}

bool rpm_catalog_load(struct rpm_catalog *catalog, const struct tree *installed, struct error *err)
{
    if (!rpm_repositories_open(catalog->request, catalog->arena, &catalog->repositories, err))
        return false;
    VEC_EACH (repository, catalog->repositories) {
        if (!load_primary(catalog, create_repo(catalog->pool, repository), err))
            return false;
    }
    if (installed && !load_installed(catalog, *installed, err))
        return false;

    struct lock_entries dropped = solver_dropped(catalog->pool, catalog->request);
    VEC_EACH (entry, dropped) {
        if (!restore_dropped(catalog, entry, err))
            return false;
    }
    drop_excluded(catalog->pool, catalog->request->recipe->snapshot);
    return true;
}

static void provide_path(Pool *pool, const char *path)
{
    Id id = pool_str2id(pool, path, true);
    Dataiterator each;

    dataiterator_init(&each, pool, NULL, 0, SOLVABLE_FILELIST, path, SEARCH_STRING | SEARCH_FILES);
    while (dataiterator_step(&each)) {
        solvable_add_deparray(pool_id2solvable(pool, each.solvid), SOLVABLE_PROVIDES, id,
                              SOLVABLE_FILEMARKER);
        dataiterator_skip_solvable(&each);
    }
    dataiterator_free(&each);
}

static void provide_known_paths(Pool *pool, struct strings names)
{
    VEC_EACH (name, names) {
        if (**name == '/')
            provide_path(pool, *name);
    }
    pool_addfileprovides(pool);
    pool_createwhatprovides(pool);
}

/* Follows every requirement to every provider, so it errs towards finding a path. */
static const char *find_unprovided_path(struct rpm_catalog *catalog, struct strings names)
{
    AUTO_ARENA struct arena *arena = arena_new();
    Pool *pool = catalog->pool;
    bool *reached = arena_array(arena, (size_t)pool->nsolvables, sizeof *reached);
    VEC(Id) needs = { 0 };

    VEC_EACH (name, names)
        VEC_PUSH(arena, &needs, pool_str2id(pool, *name, true));
    pool_createwhatprovides(pool);
    while (needs.count) {
        Id need = needs.items[--needs.count], provider, cursor;
        const Reldep *relation = solver_relation(pool, need);
        const char *name = pool_id2str(pool, need);

        if (strings_contain(catalog->request->recipe->assume_installed, name))
            continue;
        /* Both sides of a rich dependency. */
        if (relation && relation->flags > (REL_GT | REL_EQ | REL_LT)) {
            VEC_PUSH(arena, &needs, relation->name);
            VEC_PUSH(arena, &needs, relation->evr);
            continue;
        }
        if (*name == '/' && !*pool_whatprovides_ptr(pool, need))
            return name;
        FOR_PROVIDES(provider, cursor, need)
        {
            const Solvable *solvable = pool_id2solvable(pool, provider);

            if (reached[provider] || !solvable->requires || solvable->repo == pool->installed)
                continue;
            reached[provider] = true;
            for (const Id *next = solvable->repo->idarraydata + solvable->requires; *next; next++)
                VEC_PUSH(arena, &needs, *next);
        }
    }
    return NULL;
}

bool rpm_catalog_provide_files(struct rpm_catalog *catalog, struct strings names, struct error *err)
{
    Pool *pool = catalog->pool;

    provide_known_paths(pool, names);

    const char *path = find_unprovided_path(catalog, names);
    if (!path)
        return true;
    log_info("Reading file lists to find %s", path);
    /* The repositories were made first, in this order. */
    for (size_t i = 0; i < catalog->repositories.count; i++) {
        const struct rpm_repository *repository = &catalog->repositories.items[i];
        const struct rpm_metadata *lists = rpm_repository_find(repository, "filelists");
        bool found = false;

        if (lists && !load_xml(pool_id2repo(pool, (Id)i + 1), lists,
                               REPO_EXTEND_SOLVABLES | REPO_LOCALPOOL, &found, err))
            return false;
        if (!found)
            strings_add(catalog->arena, &catalog->no_file_lists, repository->label);
    }
    provide_known_paths(pool, names);
    return true;
}
