#!/usr/bin/env bats
# What docs/compatibility.md promises. Nothing in tests/samples, and no digest here, may be updated
# to make a test pass: a change that alters them needs a new format number.
# bats file_tags=quick,sanitized
load ../support/common

GOLDEN=sha256:72f23e99aff8839c06171dd967d4f41f2bffb77f3c0eb03ff83d85219d2a6caf

setup() {
    cd "$BATS_TEST_TMPDIR" || return
    export CLOCHE_STORE=$PWD/store
}

# A recipe, its lock and base, the store in which it was built, and its OCI archive.
open_sample() {
    tar -xpf "$PROJECT/tests/samples/store-format-1.tar.gz"
}

assert_exports_golden() {
    cloche export -q --offline -o image.tar
    assert_equal "sha256:$(sha256sum <image.tar)" "$GOLDEN  -"
}

# Owners, set-id bits, links of both kinds, a pipe, and names that need a pax header.
make_base() {
    mkdir -p base/{etc,usr/bin,"$(printf 'long/%.0s' {1..60})"}
    echo one >base/usr/bin/tool
    echo two >"base/etc/café $(printf '%0120d' 0)"
    ln base/usr/bin/{tool,twin}
    ln -s usr/bin base/bin
    mkfifo base/etc/pipe
    chmod -R u=rwX,go=rX base
    chmod 4755 base/usr/bin/tool
    tar -C base -cf base.tar --format=gnu --sort=name --mtime=@1600000000 --numeric-owner \
        --owner=3000000 --group=42 .
}

# Usage: assert_format_gives FORMAT DIGEST
assert_format_gives() {
    make_base
    echo tool >tool
    cat >cloche.yaml <<EOF
version: 1
name: sample
base: {image: ./base.tar}
arch: x86_64
files:
  - {path: /etc/motd, content: "hello\n"}
  - {path: /opt/new/tool, url: "file://$PWD/tool", mode: "0755"}
env: {PATH: "/opt/new:\$PATH", GREETING: it's me}
EOF
    cloche lock -q
    sed -i "s/^image-format .*/image-format $1/" cloche.lock
    assert_equal "$(cloche build -q)" "$2"
    GOLDEN=$2 assert_exports_golden
    cloche export -q --format oci -o image.oci.tar
    assert_equal "$(cloche pull -q --store other image.oci.tar)" "$2"
}

@test "image format 1 gives the bytes that it always gave" {
    assert_format_gives 1 "$GOLDEN"
}

@test "image format 2 gives the bytes that it always gave" {
    assert_format_gives 2 sha256:e45bed8d40550083f6f6b130df16a85d0bfad1732c93830125d5ae0fa6ef369d
}

@test "image format 3 gives the bytes that it always gave" {
    assert_format_gives 3 sha256:4413a493ca8dce3ba95d7ebaf17f5ab94466308dbd36ef3604d05bbbdb2fc1b8
}

@test "a store of format 1 serves its image as it is" {
    open_sample
    before=$(ls store/images)
    run -0 cloche build -q --offline
    assert_equal "$output" "$GOLDEN"
    assert_equal "$(ls store/images)" "$before"
    assert_exports_golden
}

@test "a lock of format 1 gives the same image again, from the store's downloads" {
    need_x86_64
    open_sample
    rm -r store/images
    assert_exports_golden
}

@test "an OCI archive of image format 1 is pulled with its digest" {
    open_sample
    assert_equal "$(cloche pull -q --store other sample.oci.tar)" "$GOLDEN"
}

@test "an image or a lock of a later image format is refused, and is left as it is" {
    open_sample
    sed -i 's/"format": 1/"format": 2/' store/images/*/image.json
    run -2 cloche build --offline
    assert_says "has format 2" "Upgrade cloche"
    assert_equal "$(jq .format store/images/*/image.json | sort -u)" 2

    sed -i 's/^image-format 1/image-format 99/' cloche.lock
    run -2 cloche lock --offline
    assert_says "format" "newer"
    grep -qx "image-format 99" cloche.lock
}
