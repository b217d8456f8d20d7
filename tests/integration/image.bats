#!/usr/bin/env bats
# What a recipe adds to the system packages, and what comes out as an export.

load ../support/common
load ../support/apt_repo

@test "files, env and setup reach the image in that order, and install no package again" {
    small_recipe </dev/null
    local plain
    plain=$(cloche build -q)
    mkdir www
    echo downloaded >www/tool
    echo beside >note
    serve www
    small_recipe <<EOF
files:
  - {path: /etc/a.conf, content: written}
  - {path: /opt/new/note, from: note}
  - {path: /opt/bin/tool, url: $SERVER_URL/tool, mode: "0755"}
env: {PATH: "/opt/bin:\$PATH", GREETING: "it's \$\$5"}
setup:
  - cat /etc/a.conf "\$(command -v tool)" >/opt/seen; echo "\$GREETING" >>/opt/seen
  - chown 12:34 /opt/seen && echo changed >>/etc/debian_version && date >/tmp/scratch
EOF
    run -0 cloche build
    refute_says Installing
    [[ ${lines[-1]} == sha256:* && ${lines[-1]} != "$plain" ]]
    run -0 cloche exec -q -- cat /opt/seen /opt/new/note
    assert_equal "$output" $'writtendownloaded\nit\'s $5\nbeside'
    run -0 tar -tv --numeric-owner < <(cloche export -o -)
    [[ $output =~ 12/34[^$'\n']*opt/seen ]]
    refute_says tmp/scratch

    # The line that wrote in place did not write to the stage that other images share.
    small_recipe </dev/null
    assert_equal "sha256:$(cloche export -o - | sha256sum | cut -c1-64)" "$plain"
}

@test "editing a step rebuilds nothing" {
    small_recipe </dev/null
    local before
    before=$(cloche build -q)
    small_recipe <<<'steps: [{name: test, run: "true"}]'
    run -0 cloche build
    refute_says Assembled
    assert_equal "${lines[-1]}" "$before"
}

@test "a failed setup line is named, and has no network" {
    small_recipe <<<'setup: ["true", "grep -c : /proc/net/dev; false | cat"]'
    run -7 cloche build
    assert_says "setup line 2 (grep -c" "status 1" "  | 1"
}

@test "exports are compressed by their ending, alike for any job count" {
    small_recipe </dev/null
    local digest ending
    digest=$(cloche build -q)
    for ending in gz zst; do
        cloche export -q -j 1 -o one.tar.$ending
        cloche export -q -j 3 -o three.tar.$ending
        cmp one.tar.$ending three.tar.$ending
        assert_equal "sha256:$(zstd -dc one.tar.$ending | sha256sum | cut -c1-64)" "$digest"
    done
    gzip -t one.tar.gz
    run -2 cloche export -o image.tar.xz
    assert_says "does not write .xz files" ".tar.zst"
}

@test "a damaged image is not exported, and the old file stays" {
    small_recipe <<<"files: [{path: /victim, content: '$BATS_TEST_TMPDIR'}]"
    local digest
    digest=$(cloche build -q)
    printf x | dd conv=notrunc status=none of="$CLOCHE_STORE/images/$(cloche key | tail -c 65)/rootfs/victim"
    echo old >image.tar
    run -5 cloche export -o image.tar
    assert_says "is damaged" "no longer match"
    assert_equal "$(cat image.tar)" old

    cloche export -q -o image.tar
    assert_equal "sha256:$(sha256sum <image.tar | cut -c1-64)" "$digest"
}

@test "a preset's repository can be left out by its name" {
    small_recipe <<<'disable: debian-security'
    run -1 grep debian-security cloche.lock
    run -2 small_recipe <<<'disable: debian-secure'
    assert_says "cloche.yaml:4:10" "no repository 'debian-secure'" "'debian-security'"
}
