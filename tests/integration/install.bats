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
