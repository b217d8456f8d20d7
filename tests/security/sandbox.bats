#!/usr/bin/env bats
# What a step can see and do. Images that plant links where the sandbox mounts are in
# tests/unit/sandbox_test.c.
# shellcheck disable=SC2016 # the sandbox's shell expands these

load ../support/common
load ../support/sandbox

setup() {
    mkdir "$BATS_TEST_TMPDIR/work"
    cd "$BATS_TEST_TMPDIR/work" || return
    probe_recipe <<'YAML'
mounts: [{name: data, at: /data}]
steps:
  - {name: offline, run: "true"}
  - {name: online, run: "true", network: true}
YAML
    mkdir ../data
    inside=(cloche exec --mount "data=$BATS_TEST_TMPDIR/data")
}

@test "all five capability sets are empty, and cannot grow" {
    run -0 "${inside[@]}" -- grep -E '^(Cap|NoNewPrivs|Seccomp:)' /proc/self/status
    assert_equal "$(grep -c '^Cap...:.0\{16\}$' <<<"$output")" 5
    assert_says $'NoNewPrivs:\t1' $'Seccomp:\t2'
}

@test "no descriptor of the caller's comes along" {
    run -0 "${inside[@]}" -- ./probe descriptors 7</ 200<..
    assert_equal "$output" $'0\n1\n2'
}

@test "a folder is refused as a standard stream" {
    run -125 "${inside[@]}" -- true </
    assert_says "descriptor 0 is a folder"
}

@test "init's program, descriptors, root and memory are out of reach" {
    run -0 "${inside[@]}" -- ./probe init
    assert_equal "$output" $'exe EACCES\nfd EACCES\nroot EACCES\nmem EACCES'
}

@test "init runs from memory, with no environment" {
    "${inside[@]}" -- sh -c 'touch started; until test -e finish; do sleep 0.1; done' 3>&- &
    wait_until test -e started
    local launcher program variables
    launcher=$(pgrep -P $! -x cloche-init)
    program=$(readlink "/proc/$launcher/exe")
    variables=$(wc -c <"/proc/$launcher/environ")
    touch finish
    wait $!
    assert_equal "$program" "/memfd:cloche (deleted)"
    assert_equal "$variables" 0
}

@test "no process shows the caller's environment" {
    CANARY=caged run -0 "${inside[@]}" -- ./probe environments
    assert_says "HOME=/home/builder"
    refute_says caged
}

@test "mounts, namespaces and typing into a terminal are refused" {
    run -0 "${inside[@]}" -- ./probe calls
    assert_equal "$output" "mount EPERM
umount2 EPERM
open_tree EPERM
mount_setattr EPERM
setns EPERM
unshare EPERM
clone EPERM
clone3 ENOSYS
keyctl ENOSYS
io_uring_setup ENOSYS
TIOCSTI EPERM
TIOCSTI-high-bits EPERM
TIOCLINUX EPERM
TIOCGWINSZ EBADF"
}

@test "the host's loopback is reachable only with network: true" {
    run -0 "${inside[@]}" -- ./probe interfaces
    assert_equal "$output" lo
    run -0 ./probe listen sh -c '"$@" -- ./probe connect $PORT' sh "${inside[@]}" --step offline
    assert_equal "$output" "connect ECONNREFUSED"
    run -0 ./probe listen sh -c '"$@" -- ./probe connect $PORT' sh "${inside[@]}" --step online
    assert_equal "$output" "connect ok"
    run -0 "${inside[@]}" -- ./probe listen sh -c './probe connect $PORT'
    assert_equal "$output" "connect ok"
}

@test "the host's files, devices and processes are absent" {
    touch ../canary
    run -0 "${inside[@]}" -- bash -c "
        test ! -e '$BATS_TEST_TMPDIR/canary' && test ! -e /src/../canary &&
        echo /dev/* /sys/* /sys/*/* /sys/*/*/* /proc/[0-9]*"
    assert_equal "$output" "$(echo /dev/{fd,full,null,ptmx,pts,random,shm,stderr,stdin,stdout} \
        /dev/{tty,urandom,zero} /sys/devices{,/system{,/cpu,/node}} /proc/{1,2})"
}

@test "a read-only mount covers the mounts below it" {
    mkdir ../data/below
    run -1 unshare --user --map-current-user --keep-caps --mount sh -ec \
        'mount -t tmpfs none ../data/below; touch ../data/below/seen; exec "$@"' sh \
        "${inside[@]}" -- touch /data/below/seen
    assert_says "Read-only file system"
}

@test "a step's writes do not reach the image" {
    "${inside[@]}" -- sh -ec 'rm /usr/bin/yes; touch /etc/planted'
    "${inside[@]}" -- sh -ec 'test -x /usr/bin/yes; test ! -e /etc/planted'
}
