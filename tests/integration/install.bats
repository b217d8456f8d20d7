#!/usr/bin/env bats
# `make install` and `make deb`.

load ../support/common

make_target() {
    make -s -C "$PROJECT" -f scripts/install.mk BUILD=build "$@"
}

assert_init_and_run_work() {
    mkdir empty
    cd empty || return
    "$1" init --base debian:12 --arch "$HOST_ARCH"
    run -0 env -u CI "$1" run
    assert_says "Hello from Debian"
}

@test "make install honours PREFIX and DESTDIR, and uninstall takes it all back" {
    stage="$PWD/a stage"
    (umask 077 && make_target install DESTDIR="$stage" PREFIX=/opt/tools)
    [[ -s $stage/opt/tools/share/man/man1/cloche.1 ]]
    [[ -s $stage/opt/tools/share/bash-completion/completions/cloche ]]
    jq -e .properties.base "$stage/opt/tools/share/cloche/recipe.schema.json"
    grep -q '"/opt/tools/bin/cloche"' "$stage/opt/tools/share/cloche/apparmor-profile"
    assert_equal "$(find "$stage" ! -perm -o=r)" ""
    assert_init_and_run_work "$stage/opt/tools/bin/cloche"

    make_target uninstall DESTDIR="$stage" PREFIX=/opt/tools
    assert_equal "$(find "$stage" -type f)" ""
}

@test "each link of the installed manual leads to an installed file" {
    make_target install DESTDIR="$PWD/stage" PREFIX=/usr
    cd stage/usr/share/doc/cloche
    links=$(grep -roP --include '*.md' '\]\(\K(?!https?:)[^)#]+' .)
    while IFS=: read -r page link; do
        ls -d "${page%/*}/$link"
    done <<<"$links"
    grep -F 'Ready recipes (recipes/README.md in the sources)' README.md
}

# dpkg, on a root that holds nothing else.
dpkg_in_root() {
    dpkg --root "$PWD/root" --log /dev/null --force-not-root,script-chrootless,depends "$@"
}

@test "the .deb installs a working program, and its profile only where AppArmor can read it" {
    package=$PROJECT/$(make_target deb)
    run -0 dpkg-deb --field "$package" Depends
    assert_says libyaml libcurl4 gpgv
    mkdir -p root/var/lib/dpkg root/etc/apparmor.d/abi
    profile=root/etc/apparmor.d/usr.bin.cloche

    dpkg_in_root --install "$package"
    [[ ! -L $profile ]]
    touch root/etc/apparmor.d/abi/4.0
    dpkg_in_root --install "$package"
    grep -q '"/usr/bin/cloche"' "root$(readlink "$profile")"
    (assert_init_and_run_work "$PWD/root/usr/bin/cloche")

    dpkg_in_root --remove cloche
    [[ ! -L $profile && ! -e root/usr/bin/cloche ]]
}

@test "make names each library that is too old, and the manual has the same versions" {
    mkdir old
    printf 'Name: sqlite3\nDescription: as RHEL 9 has it\nVersion: 3.34.1\n' >old/sqlite3.pc
    "$PROJECT/scripts/check-libraries"
    PKG_CONFIG_PATH=$PWD/old run -1 "$PROJECT/scripts/check-libraries"
    assert_says "sqlite3 is 3.34.1, and must be 3.36 or later" "release archive"

    while read -r library; do
        grep -qF "$library" "$PROJECT/docs/install.md" || fail "docs/install.md lacks $library"
    done < <(sed -n '/^done <</,/^LIBRARIES/p' "$PROJECT/scripts/check-libraries" | sed '1d;$d')
}

@test "the release's recipe has the build's packages, and a fresh lock" {
    cloche lock --check -f "$PROJECT/scripts/dist"
    assert_equal "$(sed -n '/^packages:/,/]/p' "$PROJECT/scripts/dist/cloche.yaml" |
        sed 's/^packages://' | tr -d '[],' | xargs)" "$(sed 's/#.*//' "$PROJECT/scripts/packages/build.txt" | xargs)"
}
