#!/usr/bin/env bats
# An image whose scripts make users and change owners, beside mmdebstrap's of the same packages.
# CLOCHE_TEST_ARCH=aarch64, with QEMU set, compares emulated ones.

load ../support/common

@test "paths, modes and owners equal mmdebstrap's, and dpkg finds nothing wrong" {
    need_root
    need_program mmdebstrap
    grep -qx ID=debian /etc/os-release || skip "mmdebstrap takes its mirror from a Debian host"
    local arch=${CLOCHE_TEST_ARCH:-$HOST_ARCH}
    local packages=(passwd dbus man-db postgresql-common sudo systemd)
    printf '%s\n' 'version: 1' 'base: debian:12' "arch: $arch" \
        'setup: ["dpkg --audit >/root/audit", "dpkg --verify >/root/verify"]' 'packages:' \
        "${packages[@]/#/  - }" >cloche.yaml
    as_user cloche lock -q
    as_user cloche export -q -o ours.tar
    TMPDIR=/var/tmp "$PROJECT/scripts/checks/mmdebstrap-image" "$arch" theirs.tar "${packages[@]}" &>log ||
        fail "$(tail log)"

    assert_equal "$(tar -xOf ours.tar ./root/audit ./root/verify)" ""
    truncate -s %10240 ours.tar # for --delete: see docs/images.md
    tar --delete -f ours.tar ./root/audit ./root/verify
    run -0 "$PROJECT/scripts/checks/compare-trees" ours.tar theirs.tar
    assert_says ", 0 differences"
    echo "# $output" >&3
}
