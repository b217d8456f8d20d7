#include "base/embedded.h"
#include "fs/file.h"
#include "net/signature.h"
#include "support/testing.h"

static const char key_2012[] = "790BC7277767219C42C86F933B4FE6ACC0B21F32";
static const char key_2018[] = "F6ECB3762474EDA9D21B7022871920D1991BC93C";
static const struct signature_policy strict;

static struct span read_release(const char *name, struct arena *arena)
{
    struct span content;
    struct error err;

    ASSERT_OK(file_read(testing_data_path(arena, arena_printf(arena, "ubuntu/releases/%s", name)),
                        MIB, arena, &content, NULL, &err));
    return content;
}

static void add_key(struct keyring *keyring, const char *name)
{
    const struct embedded *key = embedded_find(name);
    struct error err;

    REQUIRE(key);
    ASSERT_OK(keyring_add(keyring, name, key->content, &err));
}

static void one_good_signature_is_enough_beside_an_unknown_key(void **state)
{
    struct arena *arena = ((struct scratch *)*state)->arena;
    struct span document = read_release("xenial-one-unknown-key.InRelease", arena), text;
    AUTO_KEYRING struct keyring keyring = { 0 };
    struct strings signers;
    struct error err;

    add_key(&keyring, "rootfs/keys/ubuntu-2018.asc");
    ASSERT_FAILS(
        signature_check_clearsigned(&keyring, strict, document, arena, &text, &signers, &err),
        ERR_INTEGRITY, "unknown key");

    add_key(&keyring, "rootfs/keys/ubuntu-2012.asc");
    ASSERT_OK(
        signature_check_clearsigned(&keyring, strict, document, arena, &text, &signers, &err));
    assert_string_equal(strings_join(arena, signers, " "), key_2012);
    assert_string_equal(text.data, signature_strip(document, arena).data);
}

static void a_detached_signature_covers_bytes_and_then_a_range_of_a_file(void **state)
{
    struct arena *arena = ((struct scratch *)*state)->arena;
    struct span release = read_release("jammy.Release", arena);
    struct span signature = read_release("jammy.Release.gpg", arena);
    AUTO_KEYRING struct keyring keyring = { 0 };
    AUTO_FD int fd = -1;
    struct signed_data data = { { release.data, 100 }, &fd, 100, release.size - 100 };
    struct strings signers;
    struct error err;

    add_key(&keyring, "rootfs/keys/ubuntu-2018.asc");
    ASSERT_OK(file_open(testing_data_path(arena, "ubuntu/releases/jammy.Release"), &fd, &err));
    ASSERT_OK(signature_check_detached(&keyring, strict, signature, data, arena, &signers, &err));
    assert_string_equal(strings_join(arena, signers, " "), key_2018);

    data.size--;
    ASSERT_FAILS(signature_check_detached(&keyring, strict, signature, data, arena, &signers, &err),
                 ERR_INTEGRITY, "bad signature");

    /* A whole signed message must not pass as the signature of other data. */
    signature = read_release("jammy.InRelease", arena);
    ASSERT_FAILS(signature_check_detached(&keyring, strict, signature, data, arena, &signers, &err),
                 ERR_INTEGRITY, "signature");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SCRATCH_TEST(one_good_signature_is_enough_beside_an_unknown_key),
        SCRATCH_TEST(a_detached_signature_covers_bytes_and_then_a_range_of_a_file),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
