#!/usr/bin/env bats
# Installing debs by dpkg's rules. The packages are made here, and go on top of Debian's Essential.

load ../support/common
load ../support/apt_repo

# script PACKAGE NAME LINE...
script() {
    mkdir -p "deb/$1/DEBIAN"
    printf '%s\n' '#!/bin/sh -e' "${@:3}" >"deb/$1/DEBIAN/$2"
    chmod 755 "deb/$1/DEBIAN/$2"
}

# ships PACKAGE PATH: a file that holds the package's name.
ships() {
    mkdir -p "deb/$1/$(dirname "$2")"
    echo "$1" >"deb/$1/$2"
}

lock_with() {
    publish_repo
    { echo "packages: [$(IFS=, && echo "$*")]" && repo_entry; } | small_recipe
}

# repack PACKAGE TAR-OPTION...: gives the package a data.tar that dpkg-deb would not write.
repack() {
    tar -czf data.tar.gz -C "deb/$1" --exclude DEBIAN --owner 0 --group 0 "${@:2}"
    ar rD "repo/pool/$1_1.deb" data.tar.gz
}

@test "scripts, diversions, overrides, Replaces, conffiles and triggers work as under dpkg" {
    # shellcheck disable=SC2016 # the scripts expand these
    {
        script watcher postinst 'echo "$1 $2" >>/var/watched' 'echo crew:x:77: >>/etc/group.new' \
            'grep -q ^crew /etc/group || cat /etc/group.new >>/etc/group'
        script late preinst 'grep -q configure /var/watched' 'test ! -e /opt/watched/late' \
            'dpkg-divert --add --rename --divert /opt/tool.original /opt/tool' \
            'dpkg-statoverride --add root crew 2750 /opt/overridden' \
            'echo "$DPKG_MAINTSCRIPT_PACKAGE $1" >/var/preinst'
    }
    echo 'interest-noawait /opt/watched' >deb/watcher/DEBIAN/triggers
    ships watcher opt/tool
    ships watcher opt/moved
    make_deb watcher 1
    for path in opt/watched/late opt/tool opt/moved opt/overridden etc/late.conf; do
        ships late $path
    done
    ln deb/late/opt/watched/late deb/late/opt/twin
    echo /etc/late.conf >deb/late/DEBIAN/conffiles
    make_deb late 1 "Pre-Depends: watcher" "Replaces: watcher"
    lock_with late

    run -0 cloche exec -q -- cat /var/preinst /var/watched /opt/tool{,.original} /opt/moved /etc/late.conf
    assert_equal "$output" $'late install\nconfigure \ntriggered /opt/watched\nlate\nwatcher\nlate\nlate'
    run -0 cloche exec -q -- dpkg --search /opt/moved
    assert_equal "$output" "late: /opt/moved"
    run -0 cloche exec -q -- sh -c 'dpkg --audit; dpkg --verify; dpkg --status late'
    assert_says "Status: install ok installed" "/etc/late.conf $(md5sum <deb/late/etc/late.conf | cut -c1-32)"
    assert_equal "${lines[0]}" "Package: late"

    cloche export -q -o image.tar
    run -0 tar -tvf image.tar --numeric-owner ./opt ./var/local
    [[ $output =~ -rwxr-s---\ 0/77[^$'\n']*opt/overridden ]]
    [[ $output =~ drwxrwsr-x\ 0/50[^$'\n']*var/local ]]
    assert_says "./opt/watched/late link to ./opt/twin"
}

@test "a failed install script shows its package and its last output" {
    script broken postinst 'echo "the widget is missing"' 'exit 9'
    make_deb broken 1
    lock_with broken
    run -7 cloche build
    assert_says "error: install broken" "| the widget is missing" "exit status 9"

    script early preinst 'echo "too early" >&2' 'exit 4'
    make_deb early 1
    lock_with early
    run -7 cloche build
    assert_says "the preinst of early 1 failed with status 4" "| too early"
}

@test "two packages with one file are refused by name" {
    ships one opt/same
    ships two opt/same
    make_deb one 1
    make_deb two 1
    lock_with one two
    run -3 cloche build
    assert_says "install two 1: '/opt/same' is also in one 1"
}

@test "a package cannot write outside the root" {
    mkdir outside
    ships climber note
    make_deb climber 1
    repack climber -P --transform "s|^note|../../../../../../../..$PWD/outside/note|" note
    lock_with climber
    run -5 cloche build
    assert_says "unpack climber 1" "leads outside the root"

    mkdir -p deb/door
    ln -s "$PWD/outside" deb/door/door
    make_deb door 1
    ships walker door/note
    make_deb walker 1 "Depends: door"
    repack walker door/note
    lock_with walker
    run -5 cloche build
    assert_says "install walker 1" "/door"
    assert_equal "$(ls -A outside)" ""
}
