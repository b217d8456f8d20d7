#include "pkg/rpm/pin.h"

#include <solv/chksum.h>

#include "base/log.h"
#include "base/text.h"
#include "pkg/inputs.h"
#include "pkg/rpm/verify.h"

/* A package whose own signature must vouch for it. */
struct suspect {
    const struct lock_entry *entry;
    struct rpm_repository *repository;
    struct arena *arena; /* its own, as suspects are checked on several threads */
    struct strings signers;
};

struct suspects {
    VEC_OF(struct suspect);
};

static bool check_package(struct suspect *suspect, int fd, struct error *err)
{
    AUTO_ARENA struct arena *arena = arena_new();
    AUTO_KEYRING struct keyring keyring = { 0 };
    const struct lock_entry *entry = suspect->entry;
    struct rpm_package package;

    if (!rpm_package_read(fd, arena, &package, err) ||
        !rpm_repository_keys(suspect->repository, &keyring, err) ||
        !rpm_verify_package(&package, fd, &keyring, suspect->arena, &suspect->signers, err))
        return false;
    /* Metadata with no signature could offer any signed package under any name. */
    if (!text_equal(package.name, entry->name) || !text_equal(package.version, entry->version) ||
        !text_equal(package.arch, entry->arch))
        return error_set(err, ERR_INTEGRITY, "the file is another package: %s %s for %s",
                         package.name, package.version, package.arch);
    return true;
}

static bool check_suspect(void *context, size_t index, int fd, struct error *err)
{
    struct suspect *suspect = &((struct suspects *)context)->items[index];

    if (check_package(suspect, fd, err))
        return true;
    error_prepend(err, "%s %s from %s", suspect->entry->name, suspect->entry->version,
                  suspect->repository->label);
    if (err->kind == ERR_INTEGRITY)
        error_append(err, "This repository's repomd.xml is not signed, so each package must be, "
                          "with the repository's `key`. `unsigned: true` turns the check off");
    return false;
}

static bool check_suspects(const struct rpm_catalog *catalog, struct suspects suspects,
                           struct error *err)
{
    const struct resolve_request *request = catalog->request;
    struct lock_entries entries = { 0 };

    if (!suspects.count)
        return true;
    VEC_EACH (suspect, suspects)
        VEC_PUSH(catalog->arena, &entries, *suspect->entry);
    log_info("Checking the signatures of %zu packages", suspects.count);
    if (!inputs_fetch(request->fetcher, request->recipe, request->locked, entries, request->jobs,
                      check_suspect, &suspects, err))
        return false;
    VEC_EACH (suspect, suspects)
        strings_extend(catalog->arena, &suspect->repository->signers, suspect->signers);
    return true;
}

/* A lock needs SHA-256, so a package that is listed with another hash has to be fetched. */
static bool find_digest(Solvable *solvable, const char *location, struct arena *arena,
                        struct lock_entry *entry, struct error *err)
{
    struct rpm_metadata file = { .location = location };
    AUTO_FD int fd = -1;
    struct document document;
    Id type = 0;

    file.hash = arena_strdup(arena, solvable_lookup_checksum(solvable, SOLVABLE_CHECKSUM, &type));
    file.hash_name = solv_chksum_type2str(type);
    entry->size = solvable_lookup_num(solvable, SOLVABLE_DOWNLOADSIZE, 0);
    if (entry->size > RPM_PACKAGE_MOST_BYTES)
        return error_set(err, ERR_INTEGRITY, "it is listed as larger than %ju GiB",
                         (uintmax_t)(RPM_PACKAGE_MOST_BYTES / GIB));
    if (type == REPOKEY_TYPE_SHA256 && digest_parse(file.hash, &entry->digest))
        return true;
    if (!rpm_repository_download(rpm_catalog_repository(solvable), &file, RPM_PACKAGE_MOST_BYTES,
                                 &document, &fd, err))
        return false;
    entry->digest = document.digest;
    entry->size = document.size;
    return true;
}

static void describe_source(Solvable *solvable, struct arena *arena, struct lock_entry *entry)
{
    const char *name = solvable_lookup_str(solvable, SOLVABLE_SOURCENAME);
    const char *version = solvable_lookup_str(solvable, SOLVABLE_SOURCEEVR);

    /* libsolv leaves out what equals the package's own. */
    entry->source = name ? arena_strdup(arena, name) : entry->name;
    if (version)
        pairs_set(arena, &entry->notes, "source-version", arena_strdup(arena, version));
}

static bool describe(const struct rpm_catalog *catalog, const struct rpm_modules *modules,
                     Solvable *solvable, struct lock_entry *entry, struct error *err)
{
    struct arena *arena = catalog->request->arena;
    const struct rpm_repository *repository = rpm_catalog_repository(solvable);
    const char *label = rpm_catalog_label(solvable, catalog->arena);
    const struct lock_entry *restored = map_get(&catalog->restored, label);
    const char *stream = map_get(&modules->visible, label);

    if (restored) {
        *entry = *restored;
        entry->notes = pairs_copy(arena, restored->notes);
        return true;
    }
    entry->kind = "rpm";
    entry->name = arena_strdup(arena, pool_id2str(catalog->pool, solvable->name));
    entry->version = arena_strdup(arena, rpm_catalog_version(solvable));
    entry->arch = arena_strdup(arena, pool_id2str(catalog->pool, solvable->arch));
    entry->repository = repository->settings->origin.name;
    describe_source(solvable, arena, entry);
    if (stream)
        pairs_set(arena, &entry->notes, "module", arena_strdup(arena, stream));

    const char *location = arena_strdup(catalog->arena, solvable_lookup_location(solvable, NULL));
    if (text_has_control(label) || (entry->source && text_has_control(entry->source)))
        return error_set(err, ERR_INTEGRITY, "%s lists a package with a control character: %s",
                         repository->label, label);
    if (!rpm_repository_path(repository, location, arena, &entry->path, err) ||
        !find_digest(solvable, location, catalog->arena, entry, err))
        return error_wrap(err, "%s %s from %s", entry->name, entry->version, repository->label);
    return true;
}

static void record_repositories(const struct rpm_catalog *catalog, struct lock_section *section)
{
    struct arena *arena = catalog->request->arena;

    VEC_EACH (repository, catalog->repositories) {
        const char *name = repository->settings->origin.name;
        struct lock_repository *record = NULL;

        VEC_EACH (known, section->repositories)
            record = text_equal(known->name, name) ? known : record;
        if (!record)
            record = VEC_ADD(arena, &section->repositories);
        record->name = name;
        if (repository->date > record->date)
            record->date = repository->date;
        VEC_EACH (signer, repository->signers)
            strings_add(arena, &record->signers, arena_strdup(arena, *signer));
        strings_sort(&record->signers);
    }
}

static uint64_t later_build(uint64_t time, Solvable *solvable)
{
    uint64_t built = solvable_lookup_num(solvable, SOLVABLE_BUILDTIME, 0);

    return built > time && built <= UINT32_MAX ? built : time;
}

/* No packaged file is newer than its package, so clamping to this changes none of their times. */
static uint64_t find_epoch(Pool *pool, struct solver_choices choices)
{
    uint64_t epoch = 0;
    Solvable *solvable;
    Id id;

    VEC_EACH (choice, choices)
        epoch = later_build(epoch, pool_id2solvable(pool, choice->solvable));
    if (pool->installed) {
        FOR_REPO_SOLVABLES(pool->installed, id, solvable)
        epoch = later_build(epoch, solvable);
    }
    return epoch;
}

bool rpm_pin(const struct rpm_catalog *catalog, const struct rpm_modules *modules,
             struct solver_choices choices, struct lock_section *out, struct error *err)
{
    struct arena *arena = catalog->request->arena;
    struct lock_entry *entries = arena_array(catalog->arena, choices.count, sizeof *entries);
    struct suspects suspects = { 0 };

    for (size_t i = 0; i < choices.count; i++) {
        Solvable *solvable = pool_id2solvable(catalog->pool, choices.items[i].solvable);
        struct rpm_repository *repository = rpm_catalog_repository(solvable);

        if (!describe(catalog, modules, solvable, &entries[i], err))
            return false;
        entries[i].section = out->name;
        pairs_set(arena, &entries[i].notes, "via", arena_strdup(arena, choices.items[i].via));
        if (!repository->is_signed && !repository->settings->is_unsigned)
            *VEC_ADD(catalog->arena, &suspects) =
                (struct suspect){ &entries[i], repository, .arena = arena_child(catalog->arena) };
    }
    if (!check_suspects(catalog, suspects, err))
        return false;
    for (size_t i = 0; i < choices.count; i++)
        VEC_PUSH(arena, &out->entries, entries[i]);
    record_repositories(catalog, out);
    pairs_set(arena, &out->notes, "epoch",
              arena_printf(arena, "%ju", (uintmax_t)find_epoch(catalog->pool, choices)));
    return true;
}
