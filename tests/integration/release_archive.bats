#!/usr/bin/env bats
# The x86_64 archive of `make dist`, in systems that have none of the libraries that cloche needs.
# CLOCHE_TEST_DIST names its folder.
load ../support/common
load ../support/rpm

# Usage: make_system BASE KEY PACKAGES, with more lines of the recipe on stdin
make_system() {
    need_x86_64
    mkdir repo system home "a release"
    cp "$3"/*.rpm repo/
    rpm_index
    RPM_BASE=$1 rpm_recipe "key: $PROJECT/rootfs/keys/$2.asc"
    cloche lock -q
    cloche export -q -o - | tar -x -C system --exclude './dev/*'
    chmod -R u+rwX system
    tar -xf "$CLOCHE_TEST_DIST"/cloche-*-x86_64.tar.gz -C "a release" --strip-components 1
}

# The system gets only this host's settings for the network and for Debian's mirror.
in_system() {
    bwrap --bind system / --dev /dev --bind /proc /proc --tmpfs /tmp --bind home /home --chdir /home \
        --ro-bind "a release" "/opt/a release" --ro-bind /etc/apt /etc/apt \
        --ro-bind /etc/hosts /etc/hosts --ro-bind /etc/resolv.conf /etc/resolv.conf \
        --clearenv --setenv HOME /home --setenv PATH /usr/bin --setenv CLOCHE_NO_FALLBACK 1 "$@"
}

assert_archive_works() {
    local program="/opt/a release/bin/cloche"
    printf 'version: 1\nbase: debian:12\narch: aarch64\n' >home/cloche.yaml
    run -0 in_system "$program" doctor
    assert_says "ok"
    run -0 in_system "$program" lock
    assert_says "Wrote "
    run -0 in_system "$program" audit
    assert_says "0 errors"
    assert_equal "$(in_system "$program" build -q)" "$(cloche build -q -f home)"
    run -0 in_system "$program" audit --root / --exe /bin/bash
    assert_says "0 errors"
}

@test "the archive runs in a bare CentOS 7.6" {
    need_folder CLOCHE_TEST_DIST
    need_folder CLOCHE_TEST_CENTOS7
    make_system centos:7 centos-7 "$CLOCHE_TEST_CENTOS7" <<<"assume-installed: [glibc-common]"
    run -0 in_system cat /etc/centos-release
    assert_says 7.6
    assert_archive_works
}

@test "the archive runs in a bare Rocky 9.7" {
    need_folder CLOCHE_TEST_DIST
    need_folder CLOCHE_TEST_ROCKY9
    make_system rocky:9 rocky-9 "$CLOCHE_TEST_ROCKY9" </dev/null
    run -0 in_system cat /etc/rocky-release
    assert_says 9.7
    assert_archive_works
}
