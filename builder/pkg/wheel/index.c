#include "pkg/wheel/index.h"

#include <sys/stat.h>

#include "base/log.h"
#include "base/text.h"
#include "fs/file.h"
#include "fs/path.h"
#include "net/url.h"
#include "pkg/wheel/metadata.h"

#define MOST_PAGE_BYTES (256 * MIB)
#define MOST_FILE_BYTES (16 * GIB)

static const char page_types[] = "application/vnd.pypi.simple.v1+json, "
                                 "application/vnd.pypi.simple.v1+html; q=0.1, text/html; q=0.01";

static bool list_folder(struct arena *arena, const char *path, struct page_files *files,
                        struct error *err)
{
    struct strings names;

    if (!file_list(path, arena, &names, err))
        return false;
    VEC_EACH (name, names) {
        const char *encoded = url_encode(arena, path_join(arena, path, *name), "/");
        struct page_file file;

        if (page_file_from_url(arena, arena_printf(arena, "file://%s", encoded), &file))
            VEC_PUSH(arena, files, file);
    }
    return true;
}

/* `project` is NULL for a find-links address, which lists the files of all projects. */
static bool read_local_page(struct arena *arena, const char *path, const char *project,
                            struct page_files *files, struct error *err)
{
    struct span text;

    if (!file_exists(path))
        return error_set(err, ERR_NETWORK, "%s does not exist", path);
    if (project)
        path = path_join(arena, path, project);
    if (project && file_exists(path_join(arena, path, "index.html")))
        path = path_join(arena, path, "index.html");
    if (!file_exists(path) || file_is_dir(path))
        return list_folder(arena, path, files, err);
    return file_read(path, MOST_PAGE_BYTES, arena, &text, NULL, err) &&
           page_parse(text, arena_printf(arena, "file://%s", url_encode(arena, path, "/")), arena,
                      files, err);
}

static bool read_page(const struct index *index, const struct origin *origin, const char *project,
                      struct page_files *files, struct error *err)
{
    AUTO_ARENA struct arena *scratch = arena_new();
    struct document_request request = {
        .origin = origin,
        .path = project ? arena_printf(scratch, "%s/", project) : "",
        .accept = page_types,
        .limit = MOST_PAGE_BYTES,
        .optional = project != NULL,
    };
    struct strings addresses;
    struct document page;
    struct span text;

    if (!fetcher_addresses(index->fetcher, origin, scratch, &addresses, err))
        return false;

    const char *path = addresses.count ? url_file_path(scratch, addresses.items[0]) : NULL;
    if (path)
        return read_local_page(index->arena, path, project, files, err);
    if (!fetch_document(index->fetcher, &request, scratch, &page, err))
        return false;
    return !page.found || (file_read(page.file, MOST_PAGE_BYTES, scratch, &text, NULL, err) &&
                           page_parse(text, page.url, index->arena, files, err));
}

static bool add_from_origin(const struct index *index, const struct origin *origin, bool is_flat,
                            const char *project, struct page_files *files, struct error *err)
{
    struct arena *arena = index->arena;
    const char *key = arena_printf(arena, "python page %s %s %s", origin->name,
                                   strings_join(arena, origin->urls, " "), is_flat ? "" : project);
    struct page_files *page = map_get(index->pages, key);

    if (!page) {
        page = ARENA_NEW(arena, struct page_files);
        if (!read_page(index, origin, is_flat ? NULL : project, page, err))
            return error_wrap(err, "look for %s in %s", project, origin->name);
        map_put(arena, index->pages, key, page);
    }
    VEC_EACH (file, *page) {
        if (text_equal(file->name.project, project)) {
            VEC_PUSH(arena, files, *file);
            files->items[files->count - 1].origin = origin;
        }
    }
    return true;
}

bool index_list(const struct index *index, const char *project, const char *repository,
                struct page_files *out, struct error *err)
{
    const struct origins *lists[] = { &index->wishes->indexes, &index->wishes->find_links };
    struct page_files files = { 0 };
    struct page_file direct;

    VEC_EACH (requirement, index->wishes->requirements)
        if (requirement->url && text_equal(requirement->name, project) &&
            page_file_from_url(index->arena, requirement->url, &direct))
            VEC_PUSH(index->arena, &files, direct);

    bool is_direct = repository ? text_equal(repository, WISHES_DIRECT) : files.count > 0;
    for (size_t i = 0; i < COUNT_OF(lists) && !is_direct; i++)
        VEC_EACH (origin, *lists[i])
            if ((!repository || text_equal(repository, origin->name)) &&
                !add_from_origin(index, origin, i == 1, project, &files, err))
                return false;
    *out = files;
    return true;
}

const char *index_repository(const struct page_file *file)
{
    return file->origin ? file->origin->name : WISHES_DIRECT;
}

bool index_learn_digest(const struct index *index, struct page_file *file, struct error *err)
{
    struct document_request request = { file->origin, file->url, .limit = MOST_FILE_BYTES };
    struct document document;

    if (file->has_digest)
        return true;
    if (!fetch_document(index->fetcher, &request, index->arena, &document, err))
        return false;
    file->has_digest = true;
    file->digest = document.digest;
    file->size = document.size;
    return true;
}

bool index_open(const struct index *index, struct page_file *file, int *out_fd, struct error *err)
{
    AUTO_FD int fd = -1;
    struct stat status;

    if (!index_learn_digest(index, file, err))
        return false;

    struct download download = { file->origin, file->url, file->file_name, file->digest,
                                 .size = file->size };
    if (!fetch_one(index->fetcher, &download, &fd, err))
        return false;
    if (fstat(fd, &status) < 0)
        return error_errno(err, "examine %s", file->file_name);
    file->size = (uint64_t)status.st_size;
    *out_fd = fd_take(&fd);
    return true;
}

bool index_read_metadata(const struct index *index, const struct page_file *file,
                         struct arena *arena, struct span *out, struct error *err)
{
    *out = (struct span){ 0 };
    if (!file->has_metadata)
        return true;

    struct url url = url_parse(arena, file->url);
    url.path = arena_printf(arena, "%s.metadata", url.path);
    struct document_request request = { file->origin, url_format(arena, url),
                                        .limit = METADATA_MOST_BYTES, .optional = true };
    struct document document;
    AUTO_FD int fd = -1;
    bool is_stored = false;

    if (file->has_metadata_digest && !store_open_blob(fetcher_store(index->fetcher),
                                                      file->metadata_digest, &fd, &is_stored, err))
        return false;
    if (is_stored)
        return io_read_all(fd, METADATA_MOST_BYTES, arena, out, err);
    if (!fetch_document(index->fetcher, &request, arena, &document, err))
        return false;
    if (!document.found) {
        log_debug("the index announces metadata for %s but has none", file->file_name);
        return true;
    }
    if (file->has_metadata_digest && !digest_equal(document.digest, file->metadata_digest)) {
        fetch_forget(index->fetcher, &request, &document);
        return error_set(err, ERR_INTEGRITY, "its metadata has SHA-256 %s, but the index says %s",
                         digest_hex(document.digest).text, digest_hex(file->metadata_digest).text);
    }
    return file_read(document.file, METADATA_MOST_BYTES, arena, out, NULL, err);
}
