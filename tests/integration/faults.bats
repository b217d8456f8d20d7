#!/usr/bin/env bats
# Full disks, kills and crowds, on an image that takes a moment to build. downloads.bats has the
# faults of servers, and store.bats those of the store's files.
load ../support/common

setup() {
    cd "$BATS_TEST_TMPDIR" || return
    export CLOCHE_STORE=$PWD/store
    mkdir -p base/opt
    seq 30000 | split -l 300 - base/opt/
    tar -C base -cf base.tar .
    seq 20000 >numbers
    cat >cloche.yaml <<EOF
version: 1
base: {image: $PWD/base.tar}
arch: $HOST_ARCH
files: [{path: /numbers, url: "file://$PWD/numbers"}]
EOF
    cloche lock -q --store reference
    DIGEST=$(cloche build -q --store reference)
}

# The digest is of the files as they are now, and not the one that the store remembers.
assert_image_is_right() {
    cloche export -q -o checked.tar "$@" >/dev/null
    assert_equal "sha256:$(sha256sum <checked.tar)" "$DIGEST  -"
}

# Runs a function with a tmpfs at small/. cloche does not get the namespace's capabilities.
with_small_disk() {
    mkdir small
    DIGEST=$DIGEST unshare --user --map-current-user --keep-caps --mount bash -ec "
        $(declare -f fail assert_equal assert_image_is_right until_it_fits "$1")
        cloche() { setpriv --inh-caps=-all --ambient-caps=-all cloche \"\$@\"; }
        mount -t tmpfs -o size=64m,nr_inodes=9999 none small
        $1"
}

# Usage: until_it_fits size|nr_inodes FIRST STEP CHECK COMMAND...
# Grows the disk until the command succeeds, so that it is cut short at one point after another.
# CHECK is run after each failure.
until_it_fits() {
    local resource=$1 first=$2 step=$3 check=$4 amount status
    for ((amount = first; amount < first + 100 * step; amount += step)); do
        mount --options-mode ignore -o "remount,$resource=$amount" small
        status=0
        "${@:5}" >/dev/null 2>errors || status=$?
        ((status != 0)) || break
        [[ $status == 7 && $(<errors) == *"No space left"* ]] ||
            fail "$resource=$amount: status $status: $(<errors)"
        eval "$check"
    done
    ((status == 0 && amount > first)) || fail "status $status with $resource=$amount"
}

build_without_space() {
    until_it_fits size 4096 65536 : cloche build --store small/store
    assert_image_is_right --store small/store
}

build_without_inodes() {
    until_it_fits nr_inodes 2 7 : cloche build --store small/store
    assert_image_is_right --store small/store
}

export_without_space() {
    local format
    for format in tar oci; do
        rm -f small/*
        echo old >small/image.tgz
        # shellcheck disable=SC2016 # the check is evaluated later
        until_it_fits size 4096 16384 'assert_equal "$(ls -A small) $(<small/image.tgz)" "image.tgz old"' \
            cloche export -o small/image.tgz --format "$format"
        assert_equal "$(cloche pull -q --store pulled small/image.tgz)" "$DIGEST"
    done
}

lock_without_space() {
    cp cloche.yaml cloche.lock small/
    sed -i 's|path: /numbers|path: /other|' small/cloche.yaml
    until_it_fits size 8192 4096 'cmp cloche.lock small/cloche.lock' cloche lock -f small/cloche.yaml
    grep -q '^file /other ' small/cloche.lock

    mv cloche.lock expected.lock
    until_it_fits size 12288 32768 'test ! -e cloche.lock' cloche lock --store small/store
    cmp cloche.lock expected.lock
}

@test "a build that fills the disk exits 7, and the next one needs no clean-up" {
    with_small_disk build_without_space
}

@test "a build that runs out of inodes exits 7, and the next one needs no clean-up" {
    with_small_disk build_without_inodes
}

@test "an export that fills the disk leaves the old file, and nothing else" {
    with_small_disk export_without_space
}

@test "a lock that fills its folder or the store leaves the old lock, or none" {
    with_small_disk lock_without_space
}

@test "eight builds and a busy gc share one store" {
    builds=()
    for number in {1..8}; do
        (for _ in 1 2 3; do cloche export -q -o "$number.tar" >/dev/null || exit; done) 3>&- &
        builds+=($!)
    done
    while [[ -n $(jobs -r) ]]; do cloche gc -q --all >/dev/null; done
    for build in "${builds[@]}"; do wait "$build"; done
    assert_equal "$(sha256sum {1..8}.tar | sed 's/ .*//; s/^/sha256:/' | uniq -c | xargs)" "8 $DIGEST"
}

# Kills the command once the store has a path like this one. If it ends sooner, it is tried again.
kill_at() {
    local status
    for _ in {1..50}; do
        cloche gc -q --all >/dev/null
        status=0
        # shellcheck disable=SC2016 # outside bats' tracing, which would make the loop slow
        bash -c '"$@" & until compgen -G "$0" || ! kill -0 $!; do :; done; kill -KILL $!; wait $!' \
            "store/$1" "${@:2}" &>/dev/null || status=$?
        ((status != 137)) || return 0
    done
    fail "it always ended before it was killed"
}

@test "a killed build leaves no wrong image, and its leftovers go" {
    for moment in 'scratch/*' 'scratch/*/*/rootfs/opt/ab' 'images/*' 'scratch/*/*/rootfs/numbers'; do
        kill_at "$moment" cloche build
        assert_image_is_right
        cloche gc -q >/dev/null
        assert_equal "$(ls -A store/scratch)" ""
    done
}

@test "a killed pull leaves no wrong image, and its leftovers go" {
    cloche export -q --store reference --format oci -o image.oci.tar
    for moment in 'blobs/*' 'scratch/*/*/rootfs/opt/ab'; do
        kill_at "$moment" cloche pull image.oci.tar
        assert_equal "$(cloche pull -q image.oci.tar)" "$DIGEST"
        diff -r base/opt "$(cloche pull --json image.oci.tar | jq -r .root)/opt"
        cloche gc -q >/dev/null
        assert_equal "$(ls -A store/scratch)" ""
    done
}
