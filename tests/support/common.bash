# Loaded by every bats file. scripts/test puts cloche on the PATH and sets CLOCHE_STORE, a store
# that all tests share, as well as CI and CLOCHE_NO_FALLBACK.
# shellcheck disable=SC2034,SC2154 # bats sets status and output; the tests read the rest
bats_require_minimum_version 1.5.0

PROJECT=$(cd "$BATS_TEST_DIRNAME/../.." && pwd)
DATA=$CLOCHE_TEST_DATA
HOST_ARCH=$(uname -m)

setup() {
    cd "$BATS_TEST_TMPDIR" || return
}

fail() {
    echo "$*" >&2
    return 1
}

need_data() {
    [[ -d $DATA ]] || skip "../shared/data is absent"
}

need_program() {
    command -v "$1" >/dev/null || skip "$1 is not installed"
}

need_root() {
    ((EUID == 0)) || skip "the tool to compare with needs root"
}

# For tests/peers, which may run as root: runs a command as the test user, who gets this folder.
as_user() {
    if ((EUID != 0)); then
        "$@"
        return
    fi
    chmod a+x "$BATS_RUN_TMPDIR"
    chown "$CLOCHE_TEST_UID" .
    setpriv --reuid "$CLOCHE_TEST_UID" --regid "$CLOCHE_TEST_UID" --clear-groups "$@"
}

assert_equal() {
    [[ $1 == "$2" ]] || fail "got: $1"$'\n'"expected: $2"
}

# The output of the last `run` holds each of these texts.
assert_says() {
    local text
    for text in "$@"; do
        [[ $output == *"$text"* ]] || fail "the output lacks: $text"
    done
}

refute_says() {
    [[ $output != *"$1"* ]] || fail "the output has: $1"
}

# Writes cloche.yaml for a native Debian 12 with the lines from stdin added, and locks it. The
# system packages are assembled once for all tests that add none.
small_recipe() {
    {
        printf 'version: 1\nbase: debian:12\narch: %s\n' "$HOST_ARCH"
        cat
    } >cloche.yaml
    cloche lock -q
}
