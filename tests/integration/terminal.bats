#!/usr/bin/env bats
# shellcheck disable=SC2016,SC2154 # the sandbox's shell expands these; bats sets stderr

load ../support/common

setup() {
    cd "$BATS_TEST_TMPDIR" || return
    small_recipe </dev/null
    cloche build -q >/dev/null
}

on_terminal() {
    python3 "$PROJECT/tests/support/on_terminal.py" "$@"
}

@test "a shell has a terminal of its own, which follows the window" {
    run -5 on_terminal 'wait:$ ' 'type:tty; stty size\r' 'wait:30 100' resize:40,120 \
        'type:until test "$(stty size)" != "30 100"; do sleep 0.1; done; stty size\r' \
        'wait:40 120' 'type:exit 5\r' -- cloche shell
    assert_says /dev/pts/0 "settings restored"
    refute_says "no job control"
}

@test "Ctrl-C stops the shell's job and not cloche" {
    run -0 on_terminal 'wait:$ ' 'type:sh -c "echo $((6 * 7))nd; exec sleep 300"\r' wait:42nd \
        'type:\x03' 'wait:^C' 'type:echo "status $?"; exit\r' -- cloche shell
    assert_says "status 130"
}

@test "a redirected stream stays apart from the terminal" {
    run -0 on_terminal -- sh -c \
        'cloche exec -- sh -c "test -t 2 && test ! -t 1 && echo out && echo err >&2" > file'
    assert_equal "${lines[0]}" err
    assert_equal "$(cat file)" out
}

@test "without a terminal the three streams pass unchanged" {
    run -0 --separate-stderr cloche exec -- sh -c 'od -An -c; echo err >&2' < <(printf 'a\r\0')
    assert_equal "$output" '   a  \r  \0'
    assert_equal "$stderr" err
}
