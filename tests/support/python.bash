# For the tests of the `python` section: an index on loopback, and distributions to put on it.
# shellcheck disable=SC2034,SC2154 # bats sets its own variables; the tests read INDEX

# Sets INDEX to the server's address. See python_index.py for what it serves.
start_index() {
    local port
    mkfifo "$BATS_FILE_TMPDIR/port"
    python3 -B "$PROJECT/tests/support/python_index.py" "$BATS_FILE_TMPDIR" "$DATA" \
        >"$BATS_FILE_TMPDIR/port" 2>"$BATS_FILE_TMPDIR/requests" 3>&- &
    echo $! >"$BATS_FILE_TMPDIR/pid"
    read -r port <"$BATS_FILE_TMPDIR/port"
    export INDEX=http://127.0.0.1:$port
}

stop_index() {
    kill "$(<"$BATS_FILE_TMPDIR/pid")"
}

# dist FILE [HEADER...] [PATH=TEXT...]: see python_dist.py.
dist() {
    python3 -B "$PROJECT/tests/support/python_dist.py" "$@"
}

# Like dist, into this test's own set of the index, whose address `own_index STYLE` prints.
publish() {
    dist "$(own_files)/$1" "${@:2}"
}

own_files() {
    echo "$BATS_FILE_TMPDIR/test$BATS_TEST_NUMBER"
}

own_index() {
    echo "$INDEX/test$BATS_TEST_NUMBER/${1:-json}/simple"
}

# The names of the locked wheels and sdists, sorted, on one line.
locked_files() {
    grep -oE '/[^/ ]+\.(whl|tar\.gz) ' cloche.lock | tr -d '/ ' | sort | xargs
}

# "NAME VERSION" of each locked wheel and sdist, on one line.
locked_versions() {
    cloche list | awk '$1 == "wheel" || $1 == "sdist" { print $2, $3 }' | sort | xargs
}
