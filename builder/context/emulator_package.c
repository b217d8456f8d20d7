#include "context/emulator_package.h"

#include "base/embedded.h"
#include "base/log.h"
#include "base/text.h"
#include "format/deb822.h"
#include "fs/file.h"
#include "fs/path.h"
#include "net/url.h"
#include "pkg/deb/member.h"
#include "pkg/deb/resolve.h"
#include "pkg/inputs.h"
#include "store/slot.h"

static const char slot_area[] = "emulators";
static const char record_area[] = "emulator-packages";

static struct digest key_for(const char *what)
{
    AUTO_HASHER struct hasher *hasher = hasher_new(HASH_SHA256);

    hasher_add_field(hasher, EMULATOR_PRESET);
    hasher_add_field(hasher, arch_host()->name);
    hasher_add_field(hasher, what);
    return hasher_digest(hasher);
}

static bool resolve_for(struct context *context, const struct arch *host, struct map *shared,
                        struct lock_section *out, struct error *err)
{
    struct arena *arena = context->arena;
    struct recipe *recipe = ARENA_NEW(arena, struct recipe);
    struct resolve_request request = {
        .arena = arena, .recipe = recipe, .jobs = context->options.jobs, .shared = shared
    };
    struct lock_section section = { .name = LOCK_EMULATOR }, all = { 0 };
    const struct deb_catalog *catalog;

    if (!context_open_store(context, err) ||
        !recipe_from_preset(EMULATOR_PRESET, host, arena, recipe, err))
        return false;
    request.fetcher = context->fetcher;
    if (!deb_catalog_open(&request, host, false, &catalog, err))
        return false;

    struct deb_packages packages = deb_catalog_find(catalog, EMULATOR_PACKAGE, arena);
    if (packages.count == 0)
        return error_set(err, ERR_RESOLVE, "%s has no package " EMULATOR_PACKAGE, EMULATOR_PRESET);

    struct lock_entry entry = packages.items[0].entry;
    entry.kind = entry.section = LOCK_EMULATOR;
    entry.notes = pairs_copy(arena, entry.notes);
    pairs_set(arena, &entry.notes, "via", "cloche");
    VEC_PUSH(arena, &section.entries, entry);
    deb_catalog_note_repositories(catalog, arena, &all);
    VEC_EACH (repository, all.repositories)
        if (text_equal(repository->name, entry.repository))
            VEC_PUSH(arena, &section.repositories, *repository);
    *out = section;
    return true;
}

bool emulator_package_resolve(struct context *context, struct map *shared, struct lock_section *out,
                              struct error *err)
{
    return resolve_for(context, &arch_x86_64, shared, out, err);
}

bool emulator_package_built_in(struct arena *arena, struct lock_section *out, struct error *err)
{
    const struct embedded *file = embedded_find("context/assets/emulator.lock");
    struct lock lock;

    if (!lock_parse(file->content.data, file->name, arena, &lock, err))
        return false;
    *out = *lock_find_section(&lock.targets.items[0], LOCK_EMULATOR);
    return true;
}

static bool open_entry(struct context *context, const struct lock_section *section, int *out_fd,
                       struct error *err)
{
    struct lock_section copy = *section;
    struct lock_target locked = { .sections = { .items = &copy, .count = 1 } };
    const struct lock_entry *entry = &section->entries.items[0];
    struct recipe recipe;
    bool found;

    if (!store_open_blob(context->store, entry->digest, out_fd, &found, err))
        return false;
    if (found)
        return true;
    /* A lock may be a stranger's, and does not get to name an address or a file of this host. */
    if (!entry->repository || !entry->path || url_is_absolute(entry->path))
        return error_set(err, ERR_RECIPE,
                         "the lock's emulator is no file of Debian's archive\n"
                         "Run `cloche lock --update " EMULATOR_PACKAGE "`.");
    if (!fetcher_is_offline(context->fetcher))
        log_info("Downloading the emulator, %s %s (%s)", entry->name, entry->version,
                 text_size(context->arena, entry->size));
    return recipe_from_preset(EMULATOR_PRESET, arch_host(), context->arena, &recipe, err) &&
           inputs_open(context->fetcher, &recipe, &locked, entry, out_fd, err);
}

/* The package that an earlier run took from the signed index, if its file is at hand. */
static bool recall_package(struct context *context, const char **out_record, int *out_fd,
                           struct error *err)
{
    const char *record =
        store_read_record(context->store, record_area, key_for(EMULATOR_PACKAGE), context->arena);
    const char *hash = record ? deb822_get(span_of(record), "SHA256", context->arena) : NULL;
    struct digest digest;
    bool found;

    *out_record = record;
    return !hash || !digest_parse(hash, &digest) ||
           store_open_blob(context->store, digest, out_fd, &found, err);
}

static bool download_newest(struct context *context, const char **out_record, int *out_fd,
                            struct error *err)
{
    struct map shared = { 0 };
    struct lock_section section;

    if (!resolve_for(context, arch_host(), &shared, &section, err))
        return false;

    const struct lock_entry *entry = &section.entries.items[0];
    *out_record = arena_printf(context->arena, "Version: %s\nSHA256: %s\n", entry->version,
                               digest_hex(entry->digest).text);
    return open_entry(context, &section, out_fd, err);
}

/* *out_fd must start as -1. */
static bool open_package(struct context *context, const struct lock_section *pinned,
                         const char **out_version, int *out_fd, struct error *err)
{
    const char *record;

    if (pinned) {
        *out_version = pinned->entries.items[0].version;
        return open_entry(context, pinned, out_fd, err);
    }
    if (!recall_package(context, &record, out_fd, err))
        return false;
    if (*out_fd < 0 && !download_newest(context, &record, out_fd, err)) {
        error_prepend(err, "get Debian's qemu");
        return error_hint(err,
                          "Or install qemu-user-static, or name a static qemu in CLOCHE_QEMU.");
    }
    store_write_record(context->store, record_area, key_for(EMULATOR_PACKAGE), record);
    *out_version = deb822_get(span_of(record), "Version", context->arena);
    return true;
}

static bool extract_program(int package_fd, const char *member, const char *path, struct error *err)
{
    AUTO_ATOMIC_FILE struct atomic_file file = { 0 };

    return atomic_file_begin(&file, path, 0777, err) &&
           deb_member_copy(package_fd, DEB_DATA, member, GIB, sink_to_fd(&file.fd), err) &&
           atomic_file_commit(&file, err);
}

struct emulator_slot {
    struct context *context;
    const struct lock_section *pinned;
    const char *program, *version;
};

static bool make_slot(void *data, const char *path, struct error *err)
{
    const struct emulator_slot *slot = data;
    struct arena *arena = slot->context->arena;
    const char *version;
    AUTO_FD int fd = -1;

    if (!open_package(slot->context, slot->pinned, &version, &fd, err))
        return false;
    if (!extract_program(fd, path_join(arena, "usr/bin", slot->program),
                         path_join(arena, path, slot->program), err))
        return error_wrap(err, EMULATOR_PACKAGE " %s", version);
    return file_write(path_join(arena, path, "version"), span_of(version), err);
}

static bool open_slot(void *data, const char *path, struct error *err)
{
    struct emulator_slot *slot = data;
    struct arena *arena = slot->context->arena;
    struct span version;
    bool found;

    if (!file_read(path_join(arena, path, "version"), KIB, arena, &version, &found, err))
        return false;
    if (!found || !file_exists(path_join(arena, path, slot->program)))
        return error_set(err, ERR_INTEGRITY, "'%s' lacks a file", path);
    slot->version = version.data;
    return true;
}

bool emulator_package_unpack(struct context *context, const struct lock_section *pinned,
                             const struct arch *arch, const char **out_path,
                             const char **out_version, struct error *err)
{
    struct arena *arena = context->arena;
    struct emulator_slot slot = { context, pinned, arena_printf(arena, "qemu-%s", arch->name),
                                  NULL };
    struct slot_request request = {
        .area = slot_area,
        .key = key_for(pinned ? digest_hex(pinned->entries.items[0].digest).text : slot.program),
        .make = make_slot,
        .open = open_slot,
        .data = &slot,
    };
    const char *folder;

    if (!context_open_store(context, err) ||
        !slot_get(context->store, &request, arena, &folder, err))
        return false;
    *out_path = path_join(arena, folder, slot.program);
    *out_version = pinned ? pinned->entries.items[0].version : slot.version;
    return true;
}

bool emulator_package_fetch(struct context *context, const struct lock_section *pinned,
                            struct error *err)
{
    const char *version;
    AUTO_FD int fd = -1;

    return context_open_store(context, err) && open_package(context, pinned, &version, &fd, err);
}
