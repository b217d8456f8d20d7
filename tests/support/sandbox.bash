# For tests of the sandbox itself. The probe is copied into the workspace, as ./probe.
# shellcheck disable=SC2154 # common.bash sets PROJECT

probe_recipe() {
    cp "$PROJECT/build/tools/probe" .
    small_recipe
    cloche build -q >/dev/null
}

# Repeats a command until it succeeds, for up to a minute.
wait_until() {
    local tries
    for ((tries = 0; tries < 600; tries++)); do
        "$@" && return
        sleep 0.1
    done
    fail "this never came true: $*"
}

no_process_has() {
    ! pgrep -f -- "$1" >/dev/null
}
