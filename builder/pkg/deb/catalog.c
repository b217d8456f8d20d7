#include "pkg/deb/catalog.h"

#include <solv/evr.h>
#include <stdlib.h>
#include <string.h>

#include "base/text.h"
#include "format/deb822.h"
#include "fs/path.h"
#include "pkg/solver.h"

int deb_version_compare(const char *a, const char *b)
{
    AUTO_POOL Pool *pool = pool_create();

    pool_setdisttype(pool, DISTTYPE_DEB);
    return pool_evrcmp_str(pool, a, b, EVRCMP_COMPARE);
}

bool deb_offer_read(struct span stanza, struct arena *arena, struct deb_offer *out)
{
    *out = (struct deb_offer){
        .stanza = stanza,
        .name = deb822_get(stanza, "Package", arena),
        .version = deb822_get(stanza, "Version", arena),
        .arch = deb822_get(stanza, "Architecture", arena),
    };
    return out->name && out->version && out->arch;
}

static int compare_offers(const void *left, const void *right)
{
    const struct deb_offer *a = left, *b = right;
    int order = strcmp(a->name, b->name);

    if (order == 0)
        order = b->release->priority - a->release->priority;
    if (order == 0 && !text_equal(a->version, b->version))
        order = deb_version_compare(b->version, a->version);
    return order != 0 ? order : (a->order > b->order) - (a->order < b->order);
}

struct deb_offers deb_catalog_offers(const struct deb_catalog *catalog, struct span name,
                                     struct arena *arena)
{
    struct deb_offers offers = { 0 };

    VEC_EACH (shelf, catalog->shelves) {
        struct deb_stanzas stanzas = deb_index_find(&shelf->index, name, arena);

        VEC_EACH (stanza, stanzas) {
            struct deb_offer offer;

            /* A flat repository's one index holds every architecture. */
            if (!deb_offer_read(*stanza, arena, &offer) ||
                (catalog->arch && !text_equal(offer.arch, catalog->arch->debian) &&
                 !text_equal(offer.arch, "all")))
                continue;
            offer.release = shelf->release;
            offer.order = offers.count;
            VEC_PUSH(arena, &offers, offer);
        }
    }
    VEC_SORT(&offers, compare_offers);
    return offers;
}

struct strings deb_catalog_names(const struct deb_catalog *catalog, struct arena *arena)
{
    struct strings names = { 0 };

    VEC_EACH (shelf, catalog->shelves)
        deb_index_list_names(&shelf->index, arena, &names);
    return names;
}

bool deb_clean_path(const char *path, struct arena *arena, const char **out, struct error *err)
{
    if (strstr(path, "://"))
        return error_set(err, ERR_INTEGRITY, "'%s' is not a path in the repository", path);
    return path_clean_member(arena, path, out, err);
}

static bool is_word(const char *text, const char *punctuation)
{
    static const char letters_and_digits[] =
        "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789";

    if (*text == '\0' || !strchr(letters_and_digits, *text))
        return false;
    while (*text && (strchr(letters_and_digits, *text) || strchr(punctuation, *text)))
        text++;
    return *text == '\0';
}

static bool read_entry(const struct deb_offer *offer, struct arena *arena, struct lock_entry *entry,
                       struct error *err)
{
    const char *file = deb822_get(offer->stanza, "Filename", arena);
    const char *hash = deb822_get(offer->stanza, "SHA256", arena);
    const char *size = deb822_get(offer->stanza, "Size", arena);
    const char *source = deb822_get(offer->stanza, "Source", arena);
    struct span rest = span_of(source ? source : offer->name);
    struct deb822_relation built_from = { .name = span_of(offer->name) };

    /* Names end up in paths of dpkg's database. */
    if (!is_word(offer->name, "+-._") || !is_word(offer->version, "+-._:~"))
        return error_set(err, ERR_INTEGRITY, "the name or the version is malformed");
    if (!hash || !digest_parse(hash, &entry->digest))
        return error_set(err, ERR_INTEGRITY, "the index gives no SHA256, so it cannot be locked");
    if (!file || (size && !text_to_unsigned(size, 10, &entry->size)))
        return error_set(err, ERR_INTEGRITY, "the index gives no Filename, or a malformed Size");
    if (!deb_clean_path(file, arena, &entry->path, err))
        return false;

    deb822_next_relation(&rest, &built_from);
    entry->source = arena_copy(arena, built_from.name.data, built_from.name.size);
    if (text_equal(deb822_get(offer->stanza, "Essential", arena), "yes"))
        pairs_set(arena, &entry->notes, "essential", "yes");

    const char *source_version =
        arena_copy(arena, built_from.version.data, built_from.version.size);
    if (*source_version && !text_equal(source_version, offer->version))
        pairs_set(arena, &entry->notes, "source-version", source_version);
    return true;
}

bool deb_offer_entry(const struct deb_offer *offer, struct arena *arena, struct lock_entry *out,
                     struct error *err)
{
    struct lock_entry entry = {
        .kind = "deb",
        .name = arena_strdup(arena, offer->name),
        .version = arena_strdup(arena, offer->version),
        .arch = arena_strdup(arena, offer->arch),
        .repository = offer->release->repository->origin.name,
    };

    if (!read_entry(offer, arena, &entry, err))
        return error_wrap(err, "%s %s in repository '%s'", entry.name, entry.version,
                          entry.repository);
    *out = entry;
    return true;
}

static int newest_first(const void *left, const void *right)
{
    const struct deb_package *a = left, *b = right;

    return deb_version_compare(b->entry.version, a->entry.version);
}

struct deb_packages deb_catalog_find(const struct deb_catalog *catalog, const char *name,
                                     struct arena *arena)
{
    struct deb_offers offers = deb_catalog_offers(catalog, span_of(name), arena);
    struct deb_packages packages = { 0 };
    struct map versions = { 0 };

    VEC_EACH (offer, offers) {
        struct deb_package package = { .stanza = offer->stanza };
        struct error ignored;

        if (text_equal(offer->name, name) &&
            deb_offer_entry(offer, arena, &package.entry, &ignored) &&
            map_add(arena, &versions, offer->version))
            VEC_PUSH(arena, &packages, package);
    }
    VEC_SORT(&packages, newest_first);
    return packages;
}

void deb_catalog_note_repositories(const struct deb_catalog *catalog, struct arena *arena,
                                   struct lock_section *out)
{
    VEC_EACH (shelf, catalog->shelves) {
        const struct deb_release *release = shelf->release;
        struct lock_repository *noted = NULL;

        VEC_EACH (repository, out->repositories)
            if (text_equal(repository->name, release->repository->origin.name))
                noted = repository;
        if (!noted) {
            noted = VEC_ADD(arena, &out->repositories);
            noted->name = release->repository->origin.name;
        }
        strings_extend(arena, &noted->signers, release->signers);
        strings_sort(&noted->signers);
        if (release->date > noted->date)
            noted->date = release->date;
    }
}
