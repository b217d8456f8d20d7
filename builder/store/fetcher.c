#include "store/fetcher.h"

#include <fcntl.h>
#include <inttypes.h>
#include <stdlib.h>
#include <sys/stat.h>

#include "base/log.h"
#include "base/text.h"

struct fetcher *fetcher_new(struct store *store, const struct fetch_options *options,
                            struct arena *arena)
{
    struct fetcher *fetcher = ARENA_NEW(arena, struct fetcher);
    const char *variable = getenv("CLOCHE_NO_FALLBACK");
    bool no_fallback =
        options->no_fallback || (variable && *variable && !text_equal(variable, "0"));

    *fetcher = (struct fetcher){
        .store = store,
        .mirrors = mirrors_new(options->mirrors, no_fallback, arena),
        .http = http_new(),
        .offline = options->offline,
    };
    VEC_EACH (vendor, options->vendors)
        store_add_seed(store, *vendor);
    return fetcher;
}

void fetcher_close(struct fetcher *fetcher)
{
    if (fetcher)
        http_release(&fetcher->http);
}

struct store *fetcher_store(const struct fetcher *fetcher)
{
    return fetcher->store;
}

bool fetcher_addresses(struct fetcher *fetcher, const struct origin *origin, struct arena *arena,
                       struct strings *out, struct error *err)
{
    struct addresses addresses;

    if (!mirrors_locate(fetcher->mirrors, origin, "", (struct pairs){ 0 }, arena, &addresses, err))
        return false;
    *out = (struct strings){ 0 };
    VEC_EACH (address, addresses)
        strings_add(arena, out, address->url);
    return true;
}

bool fetcher_is_offline(const struct fetcher *fetcher)
{
    return fetcher->offline;
}

bool fetcher_checks_dates(struct fetcher *fetcher, const char *url)
{
    return mirrors_check_dates(fetcher->mirrors, url);
}

static bool get_file(const char *path, const struct http_request *request, struct error *err)
{
    AUTO_FD int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);
    struct stat status;

    if (fd < 0 || fstat(fd, &status) < 0) {
        error_format_errno(err, "open '%s'", path);
        err->kind = ERR_NETWORK;
        err->errnum = err->errnum == ENOTDIR ? ENOENT : err->errnum;
        return false;
    }
    if (!S_ISREG(status.st_mode))
        return error_set(err, ERR_NETWORK, "'%s' is not a regular file", path);
    if (request->limit && (uint64_t)status.st_size > request->offset + request->limit)
        return error_set(err, ERR_INTEGRITY, "'%s' is longer than %" PRIu64 " bytes", path,
                         request->offset + request->limit);
    lseek(fd, (off_t)request->offset, SEEK_SET);
    return sink_write_fd(request->output, fd, err);
}

bool fetcher_get(struct fetcher *fetcher, const struct address *address,
                 struct http_request request, struct arena *arena, struct http_response *out,
                 struct error *err)
{
    const char *path = url_file_path(arena, address->url);

    if (path) {
        *out = (struct http_response){ .status = 200, .url = address->url };
        /* As a web server would, for a Python index on the disk. */
        if (text_ends(path, "/"))
            path = arena_printf(arena, "%sindex.html", path);
        return get_file(path, &request, err);
    }
    if (fetcher->offline)
        return error_set(
            err, ERR_NETWORK,
            "it is not in the store, and --offline is given\n"
            "Run once without --offline, or give --vendor a folder from `cloche vendor`.");
    request.url = address->url;
    request.proxy = address->proxy;

    bool answered = http_send(fetcher->http, &request, arena, out, err);
    if (answered ? out->status >= 500 : err->kind == ERR_NETWORK)
        mirrors_give_up(fetcher->mirrors, address);
    return answered && (http_succeeded(out) || out->status == 304 || http_refusal(out, err));
}

bool misses_add(struct misses *misses, const struct error *err, struct arena *arena)
{
    if (err->kind != ERR_NETWORK && err->kind != ERR_INTEGRITY)
        return false;
    log_debug("%s", err->text);
    strings_add_unique(arena, &misses->reasons, arena_strdup(arena, err->text));
    misses->corrupt |= err->kind == ERR_INTEGRITY;
    misses->trouble |= err->errnum != ENOENT;
    return true;
}

bool misses_report(const struct misses *misses, const char *label, struct arena *arena,
                   struct error *err)
{
    error_format(err, misses->corrupt ? ERR_INTEGRITY : ERR_NETWORK, "download %s:%s%s", label,
                 misses->reasons.count > 1 ? "\n  " : " ",
                 strings_join(arena, misses->reasons, "\n  "));
    err->errnum = misses->trouble ? 0 : ENOENT;
    return false;
}
