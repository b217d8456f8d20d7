#!/usr/bin/env bats
# Real metadata, judged by dnf.
load ../support/common
load ../support/rpm

export RPM_ARCH=x86_64

dnf_oracle() {
    /usr/bin/python3 "$PROJECT/tests/support/dnf_oracle.py" "$@"
}

# assert_hidden_as_by_dnf FOLDER [STREAM...]
assert_hidden_as_by_dnf() {
    local IFS=,
    rpm_recipe 'unsigned: true' "$1" <<YAML
assume-installed: [bash, centos-stream-release, coreutils, rpm]
modules: [${*:2}]
YAML
    rm -f cloche.lock
    cloche lock -v 2>log
    sed -n 's/^module streams hide //p' log | sort -u >hidden
    dnf_oracle "$1" hidden "${@:2}" | sort -u | diff - hidden
    (($(wc -l <hidden) > 100))
}

@test "Stream 9 resolves to the packages that dnf chose" {
    need_data
    RPM_BASE=centos:stream9 rpm_recipe 'unsigned: true' "$DATA/rpm/stream9-baseos-x86_64" <<'YAML'
packages: [policycoreutils, selinux-policy-targeted, openssh-server, kernel]
weak-dependencies: true
YAML
    cloche lock
    # dnf had AppStream too, and took three weak dependencies from it.
    grep -Ev '^(gawk-all-langpacks|memstrack|pigz)-' "$DATA/rpm/stream9-dnf-answer.txt" |
        sed 's/-[0-9]*:/-/' | sort >expected
    assert_equal "$(wc -l <expected)" 136
    rpm_locked | diff expected -
}

@test "dnf has nothing to add to 50 resolutions on CentOS 7.2, and its own are of like size" {
    need_data
    local repo=$DATA/rpm/centos-7.2-x86_64 base=(bash centos-release coreutils rpm) name
    dnf_oracle "$repo" draw 50 "${base[@]}" >drawn
    RPM_BASE=centos:7 rpm_recipe 'unsigned: true' "$repo" <<YAML
matrix: {package: [$(paste -sd, drawn)]}
packages: [\$(matrix.package)]
YAML
    cloche lock -q
    while read -r name; do
        echo "$name $(rpm_locked --variant "package=$name" | xargs)"
    done <drawn | dnf_oracle "$repo" judge "${base[@]}" >verdicts
    awk '$2 == $3 { n++ } END { print "# " n " of the same size" }' verdicts >&3
    assert_equal "$(wc -l <verdicts)" 50
    assert_equal "$(awk 'NF > 3 || $3 > 1.1 * $2 || $3 < 0.9 * $2' verdicts)" ""
}

@test "Stream 9's module streams hide what they hide from dnf" {
    need_data
    local repo=$DATA/rpm/stream9-appstream-x86_64
    assert_hidden_as_by_dnf "$repo"
    assert_hidden_as_by_dnf "$repo" nodejs:18 postgresql:16 ruby:3.1 php:8.1 nginx:1.22
    assert_hidden_as_by_dnf "$repo" nodejs:22 postgresql:15 ruby:3.3 mariadb:10.11 maven:3.8
}

@test "so do EL8's, which have defaults and require one another, over stand-in packages" {
    need_data
    export PLATFORM=platform:el8
    dnf_oracle repo invent "$DATA/rpm/el8-modules.yaml"
    assert_hidden_as_by_dnf "$PWD/repo"
    assert_hidden_as_by_dnf "$PWD/repo" perl:5.24 postgresql:9.6
}

@test "a real group resolves as it does with dnf" {
    need_data
    RPM_BASE=centos:7 rpm_recipe 'unsigned: true' "$DATA/rpm/centos-7.2-x86_64" \
        <<<'packages: ["@Development Tools"]'
    cloche lock -q
    dnf_oracle "$DATA/rpm/centos-7.2-x86_64" install @development bash centos-release coreutils rpm |
        sort | diff - <(rpm_locked)
}

@test "a real conflict is explained from the recipe's line" {
    need_data
    RPM_BASE=centos:stream9 rpm_recipe 'unsigned: true' "$DATA/rpm/stream9-baseos-x86_64" <<YAML
  - {name: appstream, url: "file://$DATA/rpm/stream9-appstream-x86_64", unsigned: true}
packages: [gcc]
YAML
    run -3 cloche lock
    assert_says "cloche.yaml:8" gcc "needs libgcc >= 11.4.1"
}

@test "a snapshot of a vault leaves out later builds" {
    need_data
    mkdir -p vault/7.9.2009/{os,updates,extras}
    local folder
    for folder in vault/7.9.2009/*; do ln -s "$DATA/rpm/centos-7.2-x86_64" "$folder/x86_64"; done
    printf 'version: 1\nbase: centos:7\narch: x86_64\nsnapshot: 2015-01-01\n' >cloche.yaml
    run -3 cloche lock --mirror "centos-vault=file://$PWD/vault"
    assert_says "built later"
    # This copy has no packages, so a solution ends where their signatures are to be checked.
    sed -i s/2015/2016/ cloche.yaml
    run -4 cloche lock --mirror "centos-vault=file://$PWD/vault"
    assert_says "Checking the signatures of 62 packages" 7.9.2009/os/x86_64/Packages/
}

@test "a 32-bit library goes beside the 64-bit one, as with dnf" {
    need_data
    RPM_BASE=centos:7 rpm_recipe 'unsigned: true' "$DATA/rpm/centos-7.2-x86_64" \
        <<<'packages: [libstdc++.i686]'
    cloche lock -q
    dnf_oracle "$DATA/rpm/centos-7.2-x86_64" install libstdc++.i686 bash centos-release coreutils rpm |
        sort | diff - <(rpm_locked)
}

@test "real zstd metadata and a real signed repomd.xml are read" {
    need_data
    rpm_recipe 'unsigned: true' "$DATA/rpm/zstd-metadata" <<YAML
  - name: signed
    url: file://$DATA/rpm/signed-repomd
    key: $DATA/rpm/signed-repomd/repodata/repomd.xml.key.asc
assume-installed: [bash, centos-stream-release, coreutils, rpm]
packages: [$(zstdcat "$DATA"/rpm/zstd-metadata/repodata/*primary* | sed -n 's|.*<name>\(.*\)</name>|\1|p')]
YAML
    cloche lock
    assert_equal "$(rpm_locked | wc -l)" 1
    grep -Eq 'signed.* [0-9A-F]{40}|signed.*=[0-9A-F]{40}' cloche.lock
}
