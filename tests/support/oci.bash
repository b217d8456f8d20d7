# Images made from text, and servers on loopback. A file that starts one calls stop_servers in its
# teardown.
# shellcheck disable=SC2034 # the tests read REGISTRY and SITE

SUPPORT=$PROJECT/tests/support
unset REGISTRY_AUTH_FILE DOCKER_CONFIG CLOCHE_PLAIN_HTTP CLOCHE_VENDOR

make_layout() {
    python3 "$SUPPORT/oci_layout.py" "$@"
}

# Prints the folder that holds the files of the pulled image.
pulled_root() {
    cloche pull --json "$@" | jq -er .root
}

# A recipe whose image is a few files, one of them large, and takes no time to build.
tiny_recipe() {
    mkdir -p tiny/opt/data
    head -c 300000 /dev/urandom >tiny/opt/data/noise
    tar -C tiny -cf tiny.tar .
    printf 'version: 1\nname: tiny\nbase: {image: ./tiny.tar}\narch: %s\n' "$HOST_ARCH" >cloche.yaml
    cloche lock -q
}

in_background() {
    "$@" >>server.log 2>&1 3>&- &
    echo $! >>"$BATS_TEST_TMPDIR/servers"
}

stop_servers() {
    [[ ! -f $BATS_TEST_TMPDIR/servers ]] || xargs kill <"$BATS_TEST_TMPDIR/servers" || true
    rm -f "$BATS_TEST_TMPDIR/servers"
}

wait_until() {
    local attempt
    for ((attempt = 0; attempt < 600; attempt++)); do
        "$@" && return
        sleep 0.05
    done
    fail "waited in vain for: $*"
}

start_stand_in() {
    mkdir -p faults
    in_background python3 "$SUPPORT/registry_stand_in.py"
    wait_until test -s port
    REGISTRY=127.0.0.1:$(<port)
}

serve_folder() {
    in_background python3 -u -m http.server --bind 127.0.0.1 --directory "$1" 0
    wait_until grep -qs '^Serving HTTP.*\.\.\.' server.log
    SITE=http://127.0.0.1:$(sed -n 's/^Serving HTTP on .* port \([0-9]*\) .*/\1/p' server.log)
}

# Usage: write_login FILE KEY USER:PASSWORD
write_login() {
    mkdir -p "$(dirname "$1")"
    jq -n --arg key "$2" --arg login "$3" '{auths: {($key): {auth: ($login | @base64)}}}' >"$1"
}
