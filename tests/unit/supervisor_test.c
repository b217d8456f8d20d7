#include "support/sandboxed.h"

/* The scripts run the host's coreutils, util-linux and Python, and expect what real root gets. */

#define AS_USER "setpriv --reuid 9 --regid 10 --groups 11,12 "

static struct sandbox_spec as_root(const struct scratch *scratch)
{
    struct sandbox_spec spec = sandboxed_spec(scratch);

    spec.owners = owners_new(scratch->arena);
    spec.workdir = "/tmp";
    return spec;
}

static void expect(void **state, const char *script, const char *output)
{
    assert_string_equal(sandboxed_output(*state, as_root(*state), script), output);
}

static const struct owner *record_of(const struct scratch *scratch, const struct owners *owners,
                                     const char *path)
{
    struct file_id id;

    REQUIRE(file_id_at(scratch->root.fd, path, &id));

    const struct owner *owner = owners_find(owners, id);
    REQUIRE(owner);
    return owner;
}

static void chown_is_recorded_and_follows_the_inode(void **state)
{
    struct sandbox_spec spec = as_root(*state);

    sandboxed_output(*state, spec, "touch a; chown 5:6 a; chgrp 7 a; ln a b; mv a c");
    assert_string_equal(
        sandboxed_output(*state, spec, "stat -c %u:%g b - < c; find . -uid 5 | sort"),
        "5:7\n5:7\n./b\n./c\n");
    assert_int_equal(record_of(*state, spec.owners, "tmp/c")->gid, 7);
}

static void paths_resolve_as_the_caller_sees_them(void **state)
{
    expect(state,
           "mkdir d; touch a b c e; ln -s /tmp/a d/link; cd d\n"
           "chown 1 link; chown -h 2 link; chown 3 ../b; chown 4 /proc/self/fd/7 7< ../c\n"
           "chown 5 ../../../../tmp/e; stat -c %u ../a link ../b ../c ../e\n"
           "chown 6 absent || true",
           "1\n2\n3\n4\n5\nchown: cannot access 'absent': No such file or directory\n");
}

static void paths_resolve_under_a_chroot(void **state)
{
    expect(state,
           "mkdir -p jail/d; touch jail/a jail/b\n"
           "python3 -c \"import os; os.chroot('jail'); os.chdir('/d'); os.chown('/a', 1, 1);"
           "os.chown('../../b', 2, 2)\"; stat -c %u jail/a jail/b",
           "1\n2\n");
}

static void a_reused_inode_does_not_inherit_an_owner(void **state)
{
    expect(state,
           "python3 -c \"\nimport os\nowners = set()\nfor _ in range(500):\n"
           "    open('a', 'w').close(); owners.add(os.stat('a').st_uid)\n"
           "    os.chown('a', 5, 5); os.unlink('a')\nprint(owners)\"",
           "{0}\n");
}

static void chown_clears_the_setuid_bit(void **state)
{
    expect(state, "touch a b; chmod 6755 a b; chown 5 a; chown 0 b; stat -c %a a b", "755\n755\n");
}

static void ids_pass_to_children_and_not_to_parents(void **state)
{
    expect(state,
           AS_USER "sh -c 'sh -c id; (sleep 0.1; id -u > orphan) &'; id\n"
                   "until test -s orphan; do sleep 0.05; done; cat orphan",
           "uid=9 gid=10 groups=10,11,12\nuid=0 gid=0 groups=0\n9\n");
}

static void a_dropped_privilege_stays_dropped(void **state)
{
    expect(state,
           "touch roots; python3 -c \"\nimport os\n"
           "os.seteuid(5); print(os.getresuid()); os.seteuid(0); os.setuid(5)\n"
           "for call in (lambda: os.setuid(0), lambda: os.chown('roots', 5, -1)):\n"
           "    try: call()\n    except PermissionError: print('refused')\"",
           "(0, 5, 0)\nrefused\nrefused\n");
}

static void new_files_belong_to_their_maker(void **state)
{
    mode_t earlier = umask(077);

    expect(state,
           "touch old; " AS_USER "sh -ec 'umask 002; echo x > file; echo x > old; mkdir dir/;"
           "ln -s file link; mkfifo fifo'; stat -c '%n %u:%g %a' *; cat file",
           "dir 9:10 775\nfifo 9:10 664\nfile 9:10 664\nlink 9:10 777\nold 0:0 644\nx\n");
    umask(earlier);
}

static void a_setgid_folder_hands_down_its_group(void **state)
{
    expect(state,
           "mkdir d; chgrp 8 d; chmod 2777 d; mkdir d/sub; touch d/sub/roots; " AS_USER
           "touch d/users; stat -c '%u:%g %a' d/sub d/sub/roots d/users",
           "0:8 2755\n0:8 644\n9:8 644\n");
}

static void a_device_is_a_record(void **state)
{
    const struct scratch *scratch = *state;
    struct stat status;

    expect(state, "mknod -m 640 disk b 8 300; stat -c '%F %t %T %a' disk",
           "block special file 8 12c 640\n");
    REQUIRE(tree_lstat(scratch->root, "tmp/disk", &status));
    assert_true(S_ISREG(status.st_mode));
}

static void acls_set_the_mode_and_named_entries_are_kept(void **state)
{
    struct sandbox_spec spec = as_root(*state);

    assert_string_equal(
        sandboxed_output(
            *state, spec,
            "touch plain named; python3 -c \"\nimport os, struct\n"
            "def acl(*entries):\n"
            "    return struct.pack('<I', 2) + b''.join(struct.pack('<HHi', *e) for e in entries)\n"
            "key = 'system.posix_acl_access'\n"
            "os.setxattr('plain', key, acl((1, 7, -1), (4, 5, -1), (32, 1, -1)))\n"
            "named = acl((1, 6, -1), (4, 0, -1), (8, 4, 42), (16, 4, -1), (32, 0, -1))\n"
            "os.setxattr('named', key, named)\n"
            "print(os.listxattr('plain'), os.getxattr('named', key) == named)\"\n"
            "stat -c %a plain named"),
        "[] True\n751\n640\n");
    assert_int_equal(record_of(*state, spec.owners, "tmp/named")->xattrs.count, 1);
}

static void file_capabilities_last_until_a_chown(void **state)
{
    expect(state,
           "touch a; python3 -c \"\nimport os\n"
           "os.setxattr('a', 'security.capability', bytes([0, 0, 0, 2]) + bytes(16))\n"
           "print(os.listxattr('a')); os.chown('a', 1, 1); print(os.listxattr('a'))\"",
           "['security.capability']\n[]\n");
}

static void scripts_see_one_cpu(void **state)
{
    expect(state, "nproc; getconf _NPROCESSORS_ONLN", "1\n1\n");
}

/* dash catches SIGCHLD without SA_RESTART. */
static void a_childs_end_does_not_fail_a_call(void **state)
{
    expect(state,
           "touch a; chown 1 a; tries=$(seq 40); for job in $(seq 100); do\n"
           "  /bin/true & for try in $tries; do test -e a || echo missed; done\n"
           "done; wait",
           "");
}

static void steps_get_no_faked_calls(void **state)
{
    assert_string_equal(
        sandboxed_output(*state, sandboxed_spec(*state), "id -u; touch /tmp/a; ! chown 5 /tmp/a"),
        "1000\nchown: changing ownership of '/tmp/a': Invalid argument\n");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SCRATCH_TEST(chown_is_recorded_and_follows_the_inode),
        SCRATCH_TEST(paths_resolve_as_the_caller_sees_them),
        SCRATCH_TEST(paths_resolve_under_a_chroot),
        SCRATCH_TEST(a_reused_inode_does_not_inherit_an_owner),
        SCRATCH_TEST(chown_clears_the_setuid_bit),
        SCRATCH_TEST(ids_pass_to_children_and_not_to_parents),
        SCRATCH_TEST(a_dropped_privilege_stays_dropped),
        SCRATCH_TEST(new_files_belong_to_their_maker),
        SCRATCH_TEST(a_setgid_folder_hands_down_its_group),
        SCRATCH_TEST(a_device_is_a_record),
        SCRATCH_TEST(acls_set_the_mode_and_named_entries_are_kept),
        SCRATCH_TEST(file_capabilities_last_until_a_chown),
        SCRATCH_TEST(scripts_see_one_cpu),
        SCRATCH_TEST(a_childs_end_does_not_fail_a_call),
        SCRATCH_TEST(steps_get_no_faked_calls),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
