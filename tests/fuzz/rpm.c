/* RPM's packages, metadata and database. */
#include "fuzz.h"
#include "pkg/rpm/berkeley.h"
#include "pkg/rpm/groups.h"
#include "pkg/rpm/modules.h"
#include "pkg/rpm/verify.h"

static void browse_header(const struct rpm_header *header, struct arena *arena)
{
    struct rpm_files files = rpm_header_files(header, arena);
    struct strings provides = rpm_header_texts(header, RPM_TAG_PROVIDE_NAMES, arena);

    VEC_EACH (file, files) {
        fuzz_touch(span_of(file->dir));
        fuzz_touch(span_of(file->leaf));
        fuzz_touch(span_of(file->link));
    }
    VEC_EACH (name, provides)
        fuzz_touch(span_of(*name));
    fuzz_touch(rpm_header_bytes(header, RPM_SIGNATURE_RSA_HEADER));
    rpm_header_version(header, arena);
}

static bool visit_header(void *arena, struct span blob, bool *out_changed, struct error *err)
{
    struct rpm_header header;

    if (!rpm_header_parse(blob, &header, err))
        return false;
    browse_header(&header, arena);
    *out_changed = rpm_header_set_number(&header, RPM_TAG_INSTALL_TIME, 1000);
    return true;
}

bool fuzz_rpm_header(const struct fuzz_input *input, struct error *err)
{
    bool changed;

    return visit_header(input->arena, input->exact, &changed, err);
}

bool fuzz_rpm_package(const struct fuzz_input *input, struct error *err)
{
    struct rpm_package package;

    if (!rpm_package_read(input->fd, input->arena, &package, err))
        return false;
    browse_header(&package.header, input->arena);
    fuzz_touch(package.signed_header);
    rpm_package_payload_kind(&package, input->arena);
    return rpm_package_check_payload(&package, input->fd, err) &&
           rpm_verify_digests(&package, input->fd, err);
}

/* Berkeley DB alone: SQLite reads its own files. */
bool fuzz_rpm_database(const struct fuzz_input *input, struct error *err)
{
    struct database_file file = { (uint8_t *)input->exact.data, input->exact.size };
    bool visited = berkeley_visit(file, visit_header, input->arena, err);

    return berkeley_scrub(file, digest_of("", 0), err) && visited;
}

bool fuzz_rpm_modules(const struct fuzz_input *input, struct error *err)
{
    struct rpm_modules modules = { .arena = input->arena };

    return rpm_modules_read(&modules, input->exact, "modules.yaml", err) &&
           rpm_modules_activate(&modules, STRINGS("demo:1"), "el8", err) &&
           rpm_modules_offering(&modules, "demo").count > 0;
}

bool fuzz_rpm_groups(const struct fuzz_input *input, struct error *err)
{
    struct rpm_groups groups = { .arena = input->arena };
    struct rpm_group_members members = { 0 };

    return rpm_groups_read(&groups, input->exact, err) &&
           rpm_groups_expand(&groups, "desk", &members, err);
}
