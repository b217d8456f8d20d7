#!/usr/bin/env bats
# Limits and signals end the whole process tree.

load ../support/common
load ../support/sandbox

setup() {
    cd "$BATS_TEST_TMPDIR" || return
    mark=mark-$$-$RANDOM
}

@test "a step that ignores SIGTERM and forks a daemon ends as timeout" {
    probe_recipe <<<"steps: [{name: stuck, run: ./probe stubborn $mark, timeout: 2s}]"
    run -1 cloche run
    assert_equal "$(jq -r '.steps[0].status' cloche-out/report.json)" timeout
    grep -q "daemon started" cloche-out/logs/stuck.log
    no_process_has "$mark"
}

@test "a memory hog ends as out-of-memory" {
    probe_recipe <<<"steps: [{name: hog, run: ./probe hold 200 1 100 $mark, memory: 64M}]"
    run -1 cloche run
    assert_equal "$(jq -r '.steps[0].status' cloche-out/report.json)" out-of-memory
    no_process_has "$mark"
}

@test "no process outlives a cloche that gets SIGKILL" {
    probe_recipe </dev/null
    cloche exec -- ./probe stubborn "$mark" >log 3>&- &
    wait_until grep -q "daemon started" log
    kill -KILL $!
    wait_until no_process_has "$mark"
}

@test "a signal to cloche reaches the command as SIGTERM" {
    probe_recipe </dev/null
    cloche exec -- sh -c 'trap "echo cleaned up; exit" TERM; sleep 300 & echo ready; wait' \
        >log 3>&- &
    wait_until grep -q ready log
    kill -TERM $!
    wait $! || assert_equal $? 143
    grep -q "cleaned up" log
}

@test "what a command leaves running ends with it" {
    probe_recipe </dev/null
    run -0 cloche exec -- sh -c "./probe stubborn $mark > log &
        until grep -qs daemon log; do sleep 0.1; done"
    no_process_has "$mark"
}

@test "init passes a signal on to the command" {
    probe_recipe </dev/null
    run -7 cloche exec -- sh -c 'trap "exit 7" USR1; sleep 100 & kill -USR1 1; wait'
}
