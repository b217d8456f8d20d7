/* Real signed packages. CLOCHE_TEST_RPM_SAMPLES may name a folder with more of them, signed with
 * any key in rootfs/keys or in an .asc file beside them. */
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#include "base/embedded.h"
#include "base/text.h"
#include "fs/file.h"
#include "fs/path.h"
#include "pkg/rpm/verify.h"
#include "support/testing.h"

#define CENTOS_7 "rpm/signed/centos-release-7-2.1511.el7.centos.2.10.x86_64.rpm"

static struct span load(const char *path, struct arena *arena)
{
    struct error err;
    struct span content;

    ASSERT_OK(file_read(path, 64 * MIB, arena, &content, NULL, &err));
    return content;
}

static int file_of(struct span content)
{
    struct error err;
    int fd = memfd_create("package", MFD_CLOEXEC);

    ASSERT_OK(io_write(fd, content.data, content.size, &err));
    return fd;
}

static bool verify(struct span content, const struct keyring *keyring, struct arena *arena,
                   struct strings *signers, struct error *err)
{
    AUTO_FD int fd = file_of(content);
    struct rpm_package package;

    return rpm_package_read(fd, arena, &package, err) &&
           rpm_verify_package(&package, fd, keyring, arena, signers, err);
}

static struct rpm_package parse(struct span content, struct arena *arena)
{
    AUTO_FD int fd = file_of(content);
    struct rpm_package package;
    struct error err;

    ASSERT_OK(rpm_package_read(fd, arena, &package, &err));
    return package;
}

static void add_key(struct keyring *keyring, const char *name, struct arena *arena)
{
    struct error err;

    ASSERT_OK(keyring_add(keyring, name, load(testing_data_path(arena, name), arena), &err));
}

static void check_sample(const char *path, const struct keyring *keyring, struct arena *arena)
{
    struct span content = load(path, arena);
    struct rpm_package package = parse(content, arena);
    struct span signature = rpm_header_bytes(&package.signatures, RPM_SIGNATURE_RSA_HEADER);
    const char *stored = memmem(content.data, content.size, signature.data, signature.size);
    struct strings signers = { 0 };
    struct error err;

    print_message("# %s\n", path_leaf(path));
    ASSERT_OK(verify(content, keyring, arena, &signers, &err));
    assert_int_equal(signers.count, 1);
    REQUIRE(stored);

    const struct {
        size_t offset;
        const char *reason;
    } changes[] = {
        { (size_t)(stored - content.data) + signature.size - 1, "the signature of its header:" },
        { package.payload_offset - 1, "the signature of its header:" },
        { package.payload_offset, "payload" },
        { content.size - 1, "payload" },
    };
    for (size_t i = 0; i < COUNT_OF(changes); i++) {
        char *altered = arena_copy(arena, content.data, content.size);

        altered[changes[i].offset] ^= 1;
        ASSERT_FAILS(verify((struct span){ altered, content.size }, keyring, arena, &signers, &err),
                     ERR_INTEGRITY, changes[i].reason);
    }
}

static void check_folder(const char *folder, const struct keyring *keyring, struct arena *arena)
{
    struct strings names;
    struct error err;
    size_t checked = 0;

    ASSERT_OK(file_list(folder, arena, &names, &err));
    VEC_EACH (name, names) {
        if (text_ends(*name, ".rpm")) {
            check_sample(path_join(arena, folder, *name), keyring, arena);
            checked++;
        }
    }
    assert_true(checked > 0);
}

static void v3_signatures_verify_and_fail_with_a_byte_changed(void **state)
{
    struct arena *arena = ((struct scratch *)*state)->arena;
    AUTO_KEYRING struct keyring keyring = { 0 };

    add_key(&keyring, "rpm/signed/RPM-GPG-KEY-CentOS-6", arena);
    add_key(&keyring, "rpm/signed/RPM-GPG-KEY-CentOS-7", arena);
    check_folder(testing_data_path(arena, "rpm/signed"), &keyring, arena);
}

static void further_samples_verify_with_the_presets_keys(void **state)
{
    struct arena *arena = ((struct scratch *)*state)->arena;
    const char *folder = getenv("CLOCHE_TEST_RPM_SAMPLES");
    struct strings names;
    struct error err;

    if (!folder)
        skip();

    AUTO_KEYRING struct keyring keyring = { 0 };
    for (const struct embedded *file = embedded_files; file->name; file++) {
        if (text_starts(file->name, "rootfs/keys/") && text_ends(file->name, ".asc"))
            ASSERT_OK(keyring_add(&keyring, file->name, file->content, &err));
    }
    ASSERT_OK(file_list(folder, arena, &names, &err));
    VEC_EACH (name, names) {
        if (text_ends(*name, ".asc"))
            ASSERT_OK(
                keyring_add(&keyring, *name, load(path_join(arena, folder, *name), arena), &err));
    }
    check_folder(folder, &keyring, arena);
}

static void another_releases_key_is_refused(void **state)
{
    struct arena *arena = ((struct scratch *)*state)->arena;
    struct span content = load(testing_data_path(arena, CENTOS_7), arena);
    AUTO_KEYRING struct keyring keyring = { 0 };
    struct strings signers = { 0 };
    struct error err;

    add_key(&keyring, "rpm/signed/RPM-GPG-KEY-CentOS-6", arena);
    ASSERT_FAILS(verify(content, &keyring, arena, &signers, &err), ERR_INTEGRITY, "F4A80EB5");
}

static void a_header_signature_alone_needs_a_payload_digest(void **state)
{
    struct arena *arena = ((struct scratch *)*state)->arena;
    struct span content = load(testing_data_path(arena, CENTOS_7), arena);
    AUTO_KEYRING struct keyring keyring = { 0 };
    struct strings signers = { 0 };
    struct error err;
    char *index_entry = memmem(content.data, content.size, "\0\0\x03\xea\0\0\0\x07", 8);

    REQUIRE(index_entry);
    index_entry[0] = 1; /* RPM_SIGNATURE_RSA_WHOLE becomes an unknown tag */
    add_key(&keyring, "rpm/signed/RPM-GPG-KEY-CentOS-7", arena);
    ASSERT_FAILS(verify(content, &keyring, arena, &signers, &err), ERR_INTEGRITY,
                 "no digest of the payload");
}

static void every_truncation_is_noticed(void **state)
{
    struct arena *arena = ((struct scratch *)*state)->arena;
    struct span content = load(testing_data_path(arena, CENTOS_7), arena);

    for (size_t size = 0; size < content.size; size += 97) {
        AUTO_FD int fd = file_of((struct span){ content.data, size });
        struct rpm_package package;
        struct error err;

        ASSERT_FAILS(rpm_package_read(fd, arena, &package, &err), ERR_INTEGRITY, "truncated");
    }
}

/* The sanitizers are the judge of what is read. */
static void a_damaged_index_never_leads_outside_the_header(void **state)
{
    struct arena *arena = ((struct scratch *)*state)->arena;
    struct rpm_package package = parse(load(testing_data_path(arena, CENTOS_7), arena), arena);
    struct span blob = package.header.blob;
    size_t files = rpm_header_files(&package.header, arena).count;

    assert_string_equal(package.name, "centos-release");
    assert_string_equal(package.version, "7-2.1511.el7.centos.2.10");
    assert_true(files > 0);
    for (size_t i = 0; i < blob.size - package.header.values.size; i++) {
        AUTO_ARENA struct arena *round = arena_new();
        char *damaged = arena_copy(round, blob.data, blob.size);
        struct rpm_header header;
        struct error err;

        damaged[i] = (char)~damaged[i];
        if (rpm_header_parse((struct span){ damaged, blob.size }, &header, &err)) {
            assert_true(rpm_header_files(&header, round).count <= files);
            assert_non_null(rpm_header_version(&header, round));
        } else {
            assert_int_equal(err.kind, ERR_INTEGRITY);
        }
    }
}

static void an_unreadable_payload_is_named_by_its_format(void **state)
{
    static const struct {
        const char *payload, *reason;
    } cases[] = {
        { "07070X00000000", "stripped cpio (07070X), the format of RPM v6" },
        { "neither compressed nor cpio", "cpio compressed with xz, cannot be read" },
    };
    struct arena *arena = ((struct scratch *)*state)->arena;
    struct span content = load(testing_data_path(arena, CENTOS_7), arena);
    struct rpm_package package = parse(content, arena);

    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        char *altered = arena_copy(arena, content.data, content.size);
        AUTO_READER struct reader *reader = NULL;
        struct error err;

        memcpy(altered + package.payload_offset, cases[i].payload, strlen(cases[i].payload));

        AUTO_FD int fd = file_of((struct span){ altered, content.size });
        ASSERT_FAILS(rpm_package_open_payload(&package, fd, &reader, &err), ERR_INTEGRITY,
                     cases[i].reason);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SCRATCH_TEST(v3_signatures_verify_and_fail_with_a_byte_changed),
        SCRATCH_TEST(further_samples_verify_with_the_presets_keys),
        SCRATCH_TEST(another_releases_key_is_refused),
        SCRATCH_TEST(a_header_signature_alone_needs_a_payload_digest),
        SCRATCH_TEST(every_truncation_is_noticed),
        SCRATCH_TEST(a_damaged_index_never_leads_outside_the_header),
        SCRATCH_TEST(an_unreadable_payload_is_named_by_its_format),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
