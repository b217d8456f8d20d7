/* Seeded random cases, with rpm and GNU tar as the judges. */
#include "support/testing.h"

#include <solv/evr.h>
#include <stdlib.h>
#include <string.h>

#include "base/process.h"
#include "base/text.h"
#include "format/extract.h"
#include "format/tar.h"
#include "fs/manifest.h"
#include "fs/path.h"
#include "fs/place.h"
#include "pkg/solver.h"

enum { VERSION_PAIRS = 2000, TREES = 5, MEMBERS = 40, EPOCH = 1600000000 };

static size_t pick(unsigned *seed, size_t count)
{
    return (size_t)rand_r(seed) % count;
}

static const char *random_words(unsigned *seed, struct strings words, size_t most,
                                struct arena *arena)
{
    struct strings chosen = { 0 };

    for (size_t left = pick(seed, most) + 1; left; left--)
        strings_add(arena, &chosen, words.items[pick(seed, words.count)]);
    return strings_join(arena, chosen, "");
}

static struct span run_peer(struct strings argv, struct span input, struct arena *arena)
{
    struct process_spec spec = { .argv = argv, .input = input, .env = STRINGS("LC_ALL=C.UTF-8") };
    struct process_result result;
    struct error err;

    argv.items[0] = process_find(arena, argv.items[0]);
    if (!argv.items[0])
        skip();
    ASSERT_OK(process_run(&spec, arena, &result, &err));
    if (result.status != 0)
        fail_msg("%s: %s", argv.items[0], result.errors);
    return result.output;
}

/* Few and short parts, so that many pairs are decided late or are equal. */
static const char *random_version(unsigned *seed, struct arena *arena)
{
    struct strings epochs = STRINGS("", "", "", "", "", "0:", "1:", "10:");
    struct strings parts = STRINGS("0", "1", "01", "9", "10", ".", ".", "_", "+", "~", "^", "a",
                                   "B", "rc", "99999999999999999999");
    const char *epoch = random_words(seed, epochs, 1, arena);
    const char *version = pick(seed, 3) ? random_words(seed, parts, 3, arena) : "";

    return arena_printf(arena, "%s1%s-%s", epoch, version, random_words(seed, parts, 3, arena));
}

static void versions_are_ordered_as_rpm_orders_them(void **state)
{
    static const char judge[] = "%{lua: for a, b in io.read('a'):gmatch('(%S+) (%S+)') do "
                                "print(rpm.vercmp(a, b) .. ' ') end}";
    struct arena *arena = ((struct scratch *)*state)->arena;
    AUTO_POOL Pool *pool = solver_pool_new(DISTTYPE_RPM, "aarch64");
    struct strings versions = { 0 };
    unsigned seed = 1;

    for (int i = 0; i < 2 * VERSION_PAIRS; i++)
        strings_add(arena, &versions, random_version(&seed, arena));

    struct span answer = run_peer(STRINGS("rpm", "--eval", judge),
                                  span_of(strings_join(arena, versions, " ")), arena);
    struct strings orders = strings_split(arena, answer.data, " \n");
    assert_int_equal(orders.count, VERSION_PAIRS);
    for (size_t i = 0; i < VERSION_PAIRS; i++) {
        const char *a = versions.items[2 * i], *b = versions.items[2 * i + 1];
        int order = pool_evrcmp_str(pool, a, b, EVRCMP_COMPARE);

        if (!text_equal(orders.items[i], order < 0 ? "-1" : order ? "1" : "0"))
            fail_msg("%s against %s: rpm says %s, not %d", a, b, orders.items[i], order);
    }
}

/* Names and link targets fall on both sides of ustar's limits of 100 and 255 bytes. */
static void grow_tree(struct tree tree, unsigned *seed, struct arena *arena)
{
    struct strings parts =
        STRINGS("a", "-", " ", "%", "=", "\\", "\xc3\xa9", "\xff", arena_printf(arena, "%045d", 0));
    struct strings folders = { 0 }, files = { 0 };
    struct error err;

    strings_add(arena, &folders, ".");
    for (int i = 0; i < MEMBERS; i++) {
        const char *parent = folders.items[folders.count - 1 - pick(seed, (folders.count + 1) / 2)];
        const char *path =
            arena_printf(arena, "%s/%s%d", parent, random_words(seed, parts, 5, arena), i);
        const char *text = random_words(seed, parts, 60, arena);
        size_t kind = pick(seed, 5);

        if (kind <= 1) {
            ASSERT_OK(tree_make_dirs(tree, path, &err));
            strings_add(arena, &folders, path);
        } else if (kind == 2) {
            ASSERT_OK(tree_symlink(tree, path, text, &err));
        } else if (kind == 3 && files.count) {
            ASSERT_OK(tree_hardlink(tree, path, files.items[pick(seed, files.count)], &err));
        } else {
            ASSERT_OK(tree_write(tree, path, span_of(text), 0400 | (mode_t)pick(seed, 0400), &err));
            strings_add(arena, &files, path);
        }
        ASSERT_OK(place_set_time(tree, path, (int64_t)pick(seed, EPOCH), &err));
    }
}

static struct span pack(struct tree tree, const struct owners *owners, struct arena *arena)
{
    AUTO_BUFFER struct buffer tar = { 0 };
    struct entries entries;
    struct error err;

    ASSERT_OK(manifest_seal(tree, owners, EPOCH, arena, &entries, &err));
    ASSERT_OK(tar_write_tree(tree, entries, sink_to_buffer(&tar), &err));
    return (struct span){ buffer_copy(&tar, arena), tar.size };
}

static const char *open_empty(const struct scratch *scratch, const char *name, struct tree *out)
{
    const char *path = path_join(scratch->arena, scratch->root_path, name);
    struct error err;

    ASSERT_OK(tree_remove(scratch->root, name, &err));
    ASSERT_OK(tree_make_dirs(scratch->root, name, &err));
    ASSERT_OK(tree_open(path, out, &err));
    return path;
}

static void assert_same(struct span got, struct span expected)
{
    REQUIRE(got.size == expected.size && memcmp(got.data, expected.data, got.size) == 0);
}

static void trees_survive_gnu_tar_in_both_directions(void **state)
{
    struct scratch *scratch = *state;
    struct arena *arena = scratch->arena;
    unsigned seed = 1;

    for (int round = 0; round < TREES; round++) {
        AUTO_TREE struct tree original = TREE_NONE, theirs = TREE_NONE, ours = TREE_NONE;
        AUTO_READER struct reader *reader = NULL;
        const char *original_path = open_empty(scratch, "original", &original);
        const char *their_path = open_empty(scratch, "theirs", &theirs);
        struct error err;

        grow_tree(original, &seed, arena);

        struct span expected = pack(original, owners_new(arena), arena);
        run_peer(STRINGS("tar", "-xp", "--delay-directory-restore", "-C", their_path), expected,
                 arena);
        assert_same(pack(theirs, owners_new(arena), arena), expected);

        open_empty(scratch, "ours", &ours);
        struct extraction extraction = { .tree = ours, .owners = owners_new(arena) };
        struct span written =
            run_peer(STRINGS("tar", "-c", "--owner=0", "--group=0", "-H",
                             round % 2 ? "posix" : "gnu", "-C", original_path, "."),
                     span_of(""), arena);
        ASSERT_OK(reader_open_memory(written, READER_TAR, &reader, &err));
        ASSERT_OK(extract_all(reader, &extraction, &err));
        assert_same(pack(ours, extraction.owners, arena), expected);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SCRATCH_TEST(versions_are_ordered_as_rpm_orders_them),
        SCRATCH_TEST(trees_survive_gnu_tar_in_both_directions),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
