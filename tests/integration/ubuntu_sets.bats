#!/usr/bin/env bats
# Genuine Ubuntu packages for x86_64, under an index and key made here. ../shared/data/README.md says
# where they come from. CLOCHE_TEST_JAMMY_DEBS and CLOCHE_TEST_NOBLE_DEBS name their folders.

load ../support/common
load ../support/apt_repo

# assemble VARIABLE RELEASE PACKAGE...
assemble() {
    [[ -d ${!1:-} ]] || skip "$1 does not name a folder of packages"
    mkdir -p repo/pool
    cp "${!1}"/*.deb repo/pool
    publish_repo
    printf '%s\n' 'version: 1' "base: ubuntu:$2" 'arch: x86_64' 'preset-repositories: false' \
        "packages: [$(IFS=, && echo "${*:3}")]" "$(repo_entry)" >cloche.yaml
    cloche lock -q
    local digest
    digest=$(cloche build -q)

    # shellcheck disable=SC2016 # the shell inside expands these
    run -0 cloche exec -q -- sh -ec 'dpkg --audit; dpkg --verify; . /etc/os-release; echo "$VERSION_ID"
        readlink /bin; echo 2 | awk "{ print \$1 * 3 }"; getent group shadow | cut -d: -f3; perl -e "print 7"'
    assert_equal "$output" "$2"$'\nusr/bin\n6\n42\n7'
    assert_equal "$(umask 077 && TZ=Asia/Tokyo cloche build -q -j 1 --store other)" "$digest"
}

@test "Ubuntu 22.04 assembles into a working system, twice alike" {
    assemble CLOCHE_TEST_JAMMY_DEBS 22.04 python3
    run -0 cloche exec -q -- python3 -c 'import json, ssl, sys; print(sys.version_info[:2])'
    assert_equal "$output" "(3, 10)"
}

@test "Ubuntu 24.04 assembles into a working system, twice alike" {
    assemble CLOCHE_TEST_NOBLE_DEBS 24.04
}
