#include "pkg/rpm/repository.h"

#include <solv/chksum.h>

#include "base/log.h"
#include "base/text.h"
#include "fs/file.h"
#include "fs/path.h"
#include "pkg/rpm/readers.h"
#include "pkg/rpm/verify.h"

#define REPOMD "repodata/repomd.xml"

enum { DEFAULT_PRIORITY = 99, LAST_PRIORITY = 9999 };

bool rpm_repository_keys(const struct rpm_repository *repository, struct keyring *keyring,
                         struct error *err)
{
    VEC_EACH (key, repository->settings->keys) {
        if (!keyring_add(keyring, key->name, key->content, err))
            return false;
    }
    return true;
}

bool rpm_repository_path(const struct rpm_repository *repository, const char *location,
                         struct arena *arena, const char **out, struct error *err)
{
    const char *path = location ? location : "";

    if (*path && *repository->folder)
        path = path_join(arena, repository->folder, path);
    path = path_normalize(arena, path);
    if (*path == '/' || text_equal(path, ".") || path_under(path, "..") || text_has_control(path))
        return error_set(err, ERR_INTEGRITY, "the location '%s' is not inside the repository",
                         location ? location : "");
    *out = path;
    return true;
}

static bool read_option(struct rpm_repository *repository, struct pair option, struct arena *arena,
                        struct error *err)
{
    uint64_t number;

    if (text_equal(option.key, "exclude")) {
        repository->excluded = strings_split(arena, option.value, " ,");
    } else if (text_equal(option.key, "priority")) {
        if (!text_to_unsigned(option.value, 10, &number) || number > LAST_PRIORITY)
            return error_set(err, ERR_RECIPE, "priority must be a number up to %d, not '%s'",
                             LAST_PRIORITY, option.value);
        repository->priority = DEFAULT_PRIORITY - (int)number;
    } else if (text_equal(option.key, "module-hotfixes")) {
        repository->module_hotfixes = text_equal(option.value, "true");
        if (!repository->module_hotfixes && !text_equal(option.value, "false"))
            return error_set(err, ERR_RECIPE, "module-hotfixes must be true or false, not '%s'",
                             option.value);
    } else {
        return error_set(err, ERR_RECIPE,
                         "unknown option '%s'; a yum repository takes exclude, module-hotfixes "
                         "and priority",
                         option.key);
    }
    return true;
}

static bool parse_repomd(struct rpm_repository *repository, struct span text, struct arena *arena,
                         struct error *err)
{
    AUTO_POOL Pool *pool = solver_pool_new(DISTTYPE_RPM, "noarch");
    Repo *repo = repo_create(pool, "repomd");
    const struct rpm_readers *solv;
    Dataiterator each;

    if (!rpm_readers_get(&solv, err))
        return false;

    FILE *stream = fmemopen((char *)text.data, text.size, "r");
    if (!stream)
        return error_errno(err, "read " REPOMD);
    int status = solv->repo_add_repomdxml(repo, stream, 0);
    fclose(stream);
    if (status)
        return error_set(err, ERR_INTEGRITY, REPOMD " is malformed: %s", pool_errstr(pool));

    dataiterator_init(&each, pool, repo, SOLVID_META, REPOSITORY_REPOMD_TYPE, NULL, 0);
    dataiterator_prepend_keyname(&each, REPOSITORY_REPOMD);
    while (dataiterator_step(&each)) {
        struct rpm_metadata *file = VEC_ADD(arena, &repository->files);
        Id hash_type = 0;

        dataiterator_setpos_parent(&each);
        file->type = arena_strdup(arena, pool_lookup_str(pool, SOLVID_POS, REPOSITORY_REPOMD_TYPE));
        file->location =
            arena_strdup(arena, pool_lookup_str(pool, SOLVID_POS, REPOSITORY_REPOMD_LOCATION));
        file->hash = arena_strdup(
            arena, pool_lookup_checksum(pool, SOLVID_POS, REPOSITORY_REPOMD_CHECKSUM, &hash_type));
        file->hash_name = solv_chksum_type2str(hash_type);
        /* <revision> is not always a time. */
        if (text_equal(file->type, "primary"))
            repository->date =
                (uint32_t)pool_lookup_num(pool, SOLVID_POS, REPOSITORY_REPOMD_TIMESTAMP, 0);
    }
    dataiterator_free(&each);
    return rpm_repository_find(repository, "primary") ||
           error_set(err, ERR_INTEGRITY, REPOMD " lists no primary metadata");
}

struct fetched_text {
    struct document_request request;
    struct document document;
    struct span text;
};

static bool fetch_text(const struct rpm_repository *repository, const char *location, bool optional,
                       struct arena *arena, struct fetched_text *out, struct error *err)
{
    out->request = (struct document_request){
        .origin = &repository->settings->origin,
        .limit = RPM_REPOMD_MOST_BYTES,
        .optional = optional,
        .forbidden_is_absent = optional,
    };
    return rpm_repository_path(repository, location, arena, &out->request.path, err) &&
           fetch_document(repository->fetcher, &out->request, arena, &out->document, err) &&
           (!out->document.found ||
            file_read(out->document.file, RPM_REPOMD_MOST_BYTES, arena, &out->text, NULL, err));
}

static bool check_repomd(struct rpm_repository *repository, const struct fetched_text *repomd,
                         struct arena *arena, struct error *err)
{
    AUTO_KEYRING struct keyring keyring = { 0 };
    struct fetched_text signature;

    if (!rpm_repository_keys(repository, &keyring, err) ||
        !fetch_text(repository, REPOMD ".asc", true, arena, &signature, err))
        return false;
    if (!signature.document.found) {
        log_debug("%s: repomd.xml is not signed, so each package must be", repository->label);
        return true;
    }
    repository->is_signed = signature_check_detached(&keyring, RPM_SIGNATURE_POLICY, signature.text,
                                                     (struct signed_data){ .bytes = repomd->text },
                                                     arena, &repository->signers, err);
    if (repository->is_signed)
        return true;
    fetch_forget(repository->fetcher, &signature.request, &signature.document);
    fetch_forget(repository->fetcher, &repomd->request, &repomd->document);
    return error_wrap(err, "the signature of " REPOMD);
}

static bool fetch_repomd(struct rpm_repository *repository, struct arena *arena,
                         struct fetched_text *out, struct error *err)
{
    return fetch_text(repository, REPOMD, false, arena, out, err) &&
           (repository->settings->is_unsigned || check_repomd(repository, out, arena, err));
}

/* The file and its signature are not published at one moment, so a mismatch gets a second try. */
static bool fetch_matching_repomd(struct rpm_repository *repository, struct arena *arena,
                                  struct fetched_text *out, struct error *err)
{
    if (fetch_repomd(repository, arena, out, err))
        return true;
    if (err->kind != ERR_INTEGRITY || fetcher_is_offline(repository->fetcher))
        return false;
    log_debug("%s; trying again", err->text);
    if (fetch_repomd(repository, arena, out, err))
        return true;
    if (err->kind == ERR_INTEGRITY)
        error_append(err, "If the key is right, the mirror may be in the middle of an update. Try "
                          "again later, or name another with --mirror.");
    return false;
}

static bool open_repository(struct rpm_repository *repository, struct arena *arena,
                            struct error *err)
{
    const struct repository *settings = repository->settings;
    struct fetched_text repomd;

    VEC_EACH (option, settings->options) {
        if (!read_option(repository, *option, arena, err))
            return settings->where ? error_wrap(err, "%s", settings->where) : false;
    }
    return fetch_matching_repomd(repository, arena, &repomd, err) &&
           parse_repomd(repository, repomd.text, arena, err);
}

bool rpm_repositories_open(const struct resolve_request *request, struct arena *arena,
                           struct rpm_repositories *out, struct error *err)
{
    struct rpm_repositories repositories = { 0 };
    const struct strings whole = STRINGS("");

    VEC_EACH (settings, request->recipe->repositories) {
        struct strings folders = settings->suites.count ? settings->suites : whole;
        const char *name = settings->origin.name;

        VEC_EACH (folder, folders) {
            struct rpm_repository *repository = VEC_ADD(arena, &repositories);

            repository->settings = settings;
            repository->folder = *folder;
            repository->label = **folder ? arena_printf(arena, "%s (%s)", name, *folder) : name;
            repository->fetcher = request->fetcher;
            if (!open_repository(repository, arena, err))
                return error_wrap(err, "repository %s", repository->label);
        }
    }
    *out = repositories;
    return true;
}

const struct rpm_metadata *rpm_repository_find(const struct rpm_repository *repository,
                                               const char *type)
{
    VEC_EACH (file, repository->files) {
        if (text_equal(file->type, type))
            return file;
    }
    return NULL;
}

static bool find_hash_kind(const struct rpm_metadata *file, enum hash_kind *out, struct error *err)
{
    static const char *const names[] = {
        [HASH_SHA1] = "sha1",
        [HASH_SHA256] = "sha256",
        [HASH_SHA384] = "sha384",
        [HASH_SHA512] = "sha512",
    };

    for (size_t kind = 0; file->hash && kind < COUNT_OF(names); kind++) {
        if (names[kind] && text_equal(file->hash_name, names[kind])) {
            *out = (enum hash_kind)kind;
            return true;
        }
    }
    return error_set(err, ERR_INTEGRITY, "%s has no SHA-1, SHA-256, SHA-384 or SHA-512 checksum",
                     file->location);
}

/* Leaves `out` with found, digest and size alone. */
static bool download(const struct rpm_repository *repository, const struct rpm_metadata *file,
                     struct document_request request, struct document *out, int *out_fd,
                     struct error *err)
{
    AUTO_ARENA struct arena *arena = arena_new();
    AUTO_FD int fd = -1;
    struct document document;
    enum hash_kind kind;

    request.origin = &repository->settings->origin;
    if (!rpm_repository_path(repository, file->location, arena, &request.path, err) ||
        !find_hash_kind(file, &kind, err) ||
        !fetch_document(repository->fetcher, &request, arena, &document, err))
        return false;
    if (document.found) {
        const char *what = arena_printf(arena, "%s is not the file that was listed", request.path);

        if (!file_open(document.file, &fd, err))
            return false;
        if (!rpm_verify_hash(fd, 0, kind, file->hash, what, err)) {
            fetch_forget(repository->fetcher, &request, &document);
            return false;
        }
        if (lseek(fd, 0, SEEK_SET) < 0)
            return error_errno(err, "seek");
    }
    *out = (struct document){ document.found, document.digest, .size = document.size };
    *out_fd = fd_take(&fd);
    return true;
}

bool rpm_repository_download(const struct rpm_repository *repository,
                             const struct rpm_metadata *file, uint64_t limit, struct document *out,
                             int *out_fd, struct error *err)
{
    return download(repository, file, (struct document_request){ .limit = limit }, out, out_fd,
                    err);
}

bool rpm_repository_fetch(const struct rpm_repository *repository, const struct rpm_metadata *file,
                          int *out_fd, bool *out_found, struct error *err)
{
    struct document_request request = { .limit = RPM_METADATA_MOST_BYTES,
                                        .optional = out_found,
                                        .forbidden_is_absent = out_found };
    struct document document = { 0 };

    if (text_equal(file->hash_name, "sha256") && digest_parse(file->hash, &document.digest) &&
        !store_open_blob(fetcher_store(repository->fetcher), document.digest, out_fd,
                         &document.found, err))
        return false;
    if (!document.found && !download(repository, file, request, &document, out_fd, err))
        return error_wrap(err, "repository %s", repository->label);
    if (out_found)
        *out_found = document.found;
    return true;
}

bool rpm_repository_read(const struct rpm_repository *repository, const struct rpm_metadata *file,
                         uint64_t limit, struct arena *arena, struct span *out, bool *out_found,
                         struct error *err)
{
    AUTO_FD int fd = -1;
    AUTO_READER struct reader *reader = NULL;

    if (!rpm_repository_fetch(repository, file, &fd, out_found, err))
        return false;
    if (out_found && !*out_found)
        return true;
    if (!reader_open_fd(fd, READER_STREAM, &reader, err) ||
        !reader_read_all(reader, limit, arena, out, err))
        return error_wrap(err, "repository %s: %s", repository->label, file->location);
    return true;
}
