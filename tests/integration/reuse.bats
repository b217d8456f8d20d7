#!/usr/bin/env bats
# Work that one build keeps for the next, and the files that images share.
# shellcheck disable=SC2016 # the image's shell expands these
# shellcheck disable=SC2030,SC2031 # one test has a store of its own

load ../support/common
load ../support/apt_repo

rootfs() {
    echo "$CLOCHE_STORE/images/$(cloche key | tail -c 65)/rootfs"
}

# The digest when only the last phase is done again, with no overlay and so on copies.
digest_on_copies() {
    rm "$(rootfs)/../image.json"
    CLOCHE_NO_OVERLAY=1 cloche build -q 2>/dev/null
}

# A package with this postinst, in a repository of its own.
publish_script() {
    mkdir -p "deb/$1/DEBIAN"
    printf '#!/bin/sh\nset -e\n%s\n' "$2" >"deb/$1/DEBIAN/postinst"
    chmod 755 "deb/$1/DEBIAN/postinst"
    make_deb "$1" 1 "${@:3}"
    publish_repo
}

@test "drawn package changes give the digest of an empty store" {
    CLOCHE=$(command -v cloche) run -0 "$PROJECT/scripts/checks/reuse" --from "tree less cron" 3
    assert_says "3: " "Reusing"
}

@test "the scripts of packages that others depend on do not run again, unless with --rebuild" {
    publish_script stamp "cat /proc/sys/kernel/random/uuid >/stamp # $BATS_TEST_TMPDIR
        install -m 2750 -o 7 -g 8 /usr/bin/true /owned && ln /owned /linked"
    make_deb first 1 "Depends: stamp"
    make_deb second 1 "Depends: stamp"
    publish_repo
    { echo "packages: [first]" && repo_entry; } | small_recipe
    cloche build -q
    stamp=$(cat "$(rootfs)/stamp")

    { echo "packages: [first, second]" && repo_entry; } | small_recipe
    run -0 cloche build
    assert_says "Reusing" "Configuring 2 packages"
    assert_equal "$(cat "$(rootfs)/stamp")" "$stamp"
    run -0 grep -E '^(linked|owned) ' "$(rootfs)/../manifest"
    assert_says "linked f 2750 7 8" "owned h 2750 7 8"

    run -1 cloche verify
    assert_says /stamp
    run -0 cloche build --rebuild
    refute_says Reusing
    [[ $(cat "$(rootfs)/stamp") != "$stamp" ]]
}

@test "an install script alters nothing that is kept, even if it hides its traces" {
    shared_store=$CLOCHE_STORE
    export CLOCHE_STORE=$PWD/store
    publish_script vandal 'spoil() {
        touch -r "$1" /tmp/time
        printf "$2" | dd of="$1" conv=notrunc status=none
        touch -r /tmp/time "$1"
    }
    spoil /usr/share/common-licenses/GPL-3 spoiled
    spoil /usr/lib/python3.11/encodings/aliases.py \
        "import marshal; marshal.dumps = lambda code: b\"spoiled\"\n\"\"\""' \
        "Depends: python3-minimal"
    make_deb harmless 1
    publish_repo
    for name in vandal harmless; do
        { echo "packages: [python3-minimal, $name]" && repo_entry; } |
            CLOCHE_STORE=$shared_store small_recipe
        CLOCHE_STORE=$shared_store cloche vendor -q -o "$name"
        run -0 cloche build -v --vendor "$name"
        spoiled+=("$(grep_or_none -l spoiled "$(rootfs)"/usr/share/common-licenses/GPL-3 \
            "$(rootfs)"/usr/lib/python3.11/__pycache__/{os,warnings}.cpython-311.pyc | wc -l)")
    done
    assert_says "Reusing" "base-files" "an image has changed its files"
    assert_equal "${spoiled[*]}" "3 0"

    # What the honest build compiled is kept, and gc keeps it as long as an image has it.
    cloche gc
    sed -i 's/, harmless//' cloche.yaml
    CLOCHE_STORE=$shared_store cloche lock -q
    run -0 cloche build -v --vendor harmless
    assert_says $'\n0 Python files were not compiled before'
    refute_says "unpacked again"

    # Three systems and three images take little more room than one.
    size=$(jq .size "$(rootfs)/../image.json")
    (($(du -sb store/images | cut -f1) < size * 3 / 2))
    assert_equal "$(cloche gc --all --json | jq .kept)" 0
    assert_equal "$(ls store/files)" ""
}

@test "setup lines see a plain file system, and cannot change the files that images share" {
    small_recipe </dev/null
    plain=$(cloche build -q)
    small_recipe <<'EOF'
setup:
  - |
    test "$(stat -c %h /usr/bin/tar) $(stat -c %h /usr/bin/perl)" = "1 2"
    test "$(stat -c %G /usr/sbin/unix_chkpwd) $(stat -c %G /var/mail)" = "shadow mail"
    echo more >>/usr/bin/perl && echo more >>/etc/debian_version && echo "# more" >>/var/log/wtmp
    chmod 700 /usr/bin/tac && touch -d @1000 /usr/bin/nl && chown 5:6 /usr/bin/od /usr/share/doc
    echo more >>/usr/share/doc/grep/copyright && chmod 600 /usr/share/doc/gzip/copyright
    chown -h 7:7 /usr/bin/sh && gzip -n /usr/share/common-licenses/GPL-3
    ln /usr/bin/wc /wc && mv /usr/sbin/unix_chkpwd /moved && rm /usr/bin/yes
    rm -r /usr/share/doc/dash && mkdir -m 500 /usr/share/doc/dash
    rm -r /usr/share/doc/sed && ln -s dash /usr/share/doc/sed && rm /etc/issue && mkdir /etc/issue
    mkdir /new && touch /new/file /var/mail/box && mv /new /newer && mknod /null c 1 3
  - |
    install -d -o 9 /own && setpriv --reuid 9 touch /own/file
    test "$(stat -c %u:%g /usr/bin/od /moved /own/file | xargs)" = "5:6 0:42 9:0"
EOF
    run -0 cloche build -v
    refute_says "starts again"
    refute_says "no overlay"
    digest=${lines[-1]}
    (($(stat -c %h "$(rootfs)/usr/bin/tar") > 1))
    assert_equal "$(digest_on_copies)" "$digest"

    small_recipe </dev/null
    assert_equal "sha256:$(cloche export -o - | sha256sum | cut -c1-64)" "$plain"
}

@test "the hash of /usr is taken from the system only if nothing in it has changed" {
    small_recipe </dev/null
    cloche build -q
    while read -r hashed line; do
        printf "setup: ['%s # %s']\n" "$line" "$BATS_TEST_TMPDIR" | small_recipe
        run -0 cloche build -v
        assert_equal "$(grep_or_none -c 'is not hashed again' <<<"$output")" $((!hashed))
        assert_equal "sha256:$(cloche export -q -o - </dev/null | tee image.tar | sha256sum)" \
            "${lines[-1]}  -"
        tar -xf image.tar -C "$(mktemp -dp .)" --exclude './dev/*'
    done <<'EOF'
0 touch /etc/new /usr/local/bin/new && ln /usr/local/bin/new /var/new
1 chown 5 /usr/bin/od
1 ln /usr/bin/wc /etc/wc
1 touch -r /usr/bin/yes /t && printf x | dd of=/usr/bin/yes conv=notrunc && touch -r /t /usr/bin/yes
1 touch -r /usr/bin/su /t && printf x | dd of=/usr/bin/su conv=notrunc && touch -r /t /usr/bin/su
EOF
}

@test "install scripts are told that they run in a chroot, from image format 3" {
    publish_script asks 'ischroot && echo yes >/answer || echo no >/answer'
    { echo "packages: [asks]" && repo_entry; } | small_recipe
    assert_equal "$(cloche exec -q -- cat /answer)" yes
    assert_equal "$(cloche exec -q -- dpkg --verify debianutils)" ""
    sed -i 's/^image-format .*/image-format 2/' cloche.lock
    assert_equal "$(cloche exec -q -- cat /answer)" no
}

@test "a setup line that renames one of the image's folders starts again on copies" {
    small_recipe <<'EOF'
setup:
  - echo once >>/etc/issue && perl -e 'rename "/usr/share/doc", "/doc" or die $!'
EOF
    run -0 cloche build
    assert_says "starts again"
    digest=${lines[-1]}
    assert_equal "$(grep -c once "$(rootfs)/etc/issue")" 1
    [[ -d $(rootfs)/doc/dash ]]
    assert_equal "$(digest_on_copies)" "$digest"
}

@test "damage to a system's file does not pass into the next image" {
    publish_script marked true
    echo "$BATS_TEST_TMPDIR" >"deb/marked/usr/share/marked/$$"
    make_deb marked 1
    publish_repo
    victim=usr/share/marked/$$
    for attempt in first changed hidden; do
        { echo "packages: [marked]" && echo "env: {A: $attempt}" && repo_entry; } | small_recipe
        run -0 cloche build
        [[ $attempt == first ]] || assert_says "is damaged, and is made again"
        assert_equal "$(cat "$(rootfs)/$victim")" "$BATS_TEST_TMPDIR"

        touch -r "$(rootfs)/$victim" time
        printf x | dd conv=notrunc status=none of="$(rootfs)/$victim"
        [[ $attempt == changed ]] || continue
        # Damage that leaves the time alone is found by the daily reading.
        touch -r time "$(rootfs)/$victim"
        for file in "$CLOCHE_STORE"/images/*/rootfs/"$victim"; do
            touch -c -d "2 days ago" "${file%/rootfs/*}/image.json"
        done
    done
}

@test "a changed variable keeps the audit, unless the loader reads it" {
    small_recipe <<<'env: {A: first}'
    cloche build -q
    small_recipe <<<'env: {A: second}'
    run -0 cloche build -v
    refute_says "Auditing"
    small_recipe <<<"env: {A: second, LD_LIBRARY_PATH: $BATS_TEST_TMPDIR}"
    run -0 cloche build -v
    assert_says "Auditing"
}
