# Ubuntu's real signed indexes, from a folder, with the keys of the presets.
# shellcheck disable=SC2154 # bats sets status and output
load ../support/common

setup() {
    need_data
    cd "$BATS_TEST_TMPDIR" || return
    export CLOCHE_STORE=$PWD/store
}

lock_ubuntu() {
    printf 'version: 1\nbase: ubuntu:%s\narch: aarch64\npackages: [%s]\n' "$1" "$2" >cloche.yaml
    rm -f cloche.lock
    cloche lock --no-accel --mirror "ubuntu=file://$PWD/archive"
}

@test "Ubuntu 18.04 for aarch64 resolves to what apt answers" {
    cp -R "$DATA/ubuntu/bionic-arm64" archive
    find archive -name Packages.stored.zst -execdir zstd -qd {} -o Packages \;
    for request in apt apt+build-essential apt+python3-numpy; do
        run -0 lock_ubuntu 18.04 "${request/+/, }"
        assert_says "lacks dists/bionic/universe"
        diff <(cloche list | awk '$1 == "deb" { print $2, $3 }' | sort) \
            <(sort "$DATA/ubuntu/apt-answers/essential+$request.txt")
    done
    grep -q '^repository system ubuntu .*790BC7277767219C42C86F933B4FE6ACC0B21F32' cloche.lock
}

@test "Ubuntu 24.04's Release file is accepted, and refused when it is damaged or edited" {
    for suite in noble noble-updates noble-security; do
        mkdir -p "archive/dists/$suite"
        cp "$DATA/ubuntu/releases/noble.InRelease" "archive/dists/$suite/InRelease"
    done
    # It gets as far as the indexes, which the folder lacks.
    run -4 lock_ubuntu 24.04 ""
    assert_says "dists/noble/main/binary-arm64/Packages"

    for file in "$DATA"/ubuntu/bad-signatures/{damaged,edited-date}.InRelease; do
        cp "$file" archive/dists/noble/InRelease
        run -5 lock_ubuntu 24.04 ""
        assert_says "dists/noble/InRelease" "signature"
        [[ ! -e store/blobs/$(sha256sum <"$file" | cut -c1-64) && ! -e cloche.lock ]]
    done
}
