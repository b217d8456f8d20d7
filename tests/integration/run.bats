#!/usr/bin/env bats
# Outcomes of steps, artifacts, secrets, variants and shards.
# shellcheck disable=SC2016 # the shell in the sandbox expands these
load ../support/common
load ../support/run

@test "a failure skips later steps, but for those that always run" {
    small_recipe <<'EOF'
steps:
  - {name: build, run: "echo built"}
  - {name: test, run: "echo the last words; false | cat; echo never"}
  - {name: upload, run: "true"}
  - {name: tidy, run: "true", always: true}
EOF
    run -1 cloche run
    assert_says "built" "| the last words" "exit status 1"
    refute_says never
    assert_equal "$(statuses)" "build=passed test=failed upload=skipped tidy=passed"
    assert_equal "$(report .status) $(report .image)" "failed $(cloche build -q | tail -1)"
    assert_equal "$(cat cloche-out/logs/build.log)" built
    assert_equal "$(xpath 'string(//testcase[error]/@name)')" test

    run -0 --separate-stderr cloche run --json tidy build
    assert_equal "$(jq -c '[.status, .steps[].name]' <<<"$output")" '["passed","build","tidy"]'
    [[ ! -e cloche-out/logs/test.log ]]
    run -2 cloche run tset
    assert_says "Did you mean 'test'?"
}

@test "a step that ignores SIGTERM and forks a daemon ends as timeout, and leaves no process" {
    local seconds
    seconds=$(marked_sleep)
    small_recipe <<EOF
steps:
  - name: stubborn
    run: trap '' TERM; setsid -f sleep $seconds; echo waiting; sleep $seconds
    timeout: 2s
EOF
    run -1 cloche run
    assert_equal "$(statuses) $(report '.steps[0].last_lines')" "stubborn=timeout waiting"
    no_process "sleep $seconds"
}

@test "a memory hog ends as out-of-memory" {
    small_recipe <<'EOF'
steps:
  - {name: hog, run: "{ head -c 400M /dev/zero; sleep 60; } | tail -c 400M | wc -c", memory: 100M}
EOF
    run -1 cloche run
    assert_equal "$(statuses)" hog=out-of-memory
    assert_says "memory limit of 100 MiB"
    (($(report '.steps[0].peak_memory_bytes') >= 90000000))
}

@test "a signal cancels the run, whose results are still written; SIGKILL leaves no process" {
    local seconds pid ended=0
    seconds=$(marked_sleep)
    small_recipe <<EOF
steps:
  - {name: long, run: "setsid -f sleep $seconds; echo begun; touch started; sleep $seconds"}
  - {name: next, run: "true", always: true}
EOF
    cloche run -q >/dev/null 3>&- &
    pid=$!
    wait_until test -e started
    kill -TERM "$pid"
    wait "$pid" || ended=$?
    assert_equal "$ended $(report .status) $(statuses)" "143 cancelled long=cancelled next=skipped"
    assert_equal "$(report '.steps[0].last_lines')" begun
    tar -tf cloche-out/replay.tar.zst report.json
    no_process "sleep $seconds"

    rm started
    cloche run -q >/dev/null 3>&- &
    pid=$!
    wait_until test -e started
    kill -KILL "$pid"
    wait_until no_process "sleep $seconds"
    [[ ! -e cloche-out/report.json ]]
}

@test "an error before the first step replaces the old results with a failed report" {
    small_recipe <<<'steps: [{name: test, run: "true"}]'
    cloche run -q
    echo 'packages: [make]' >>cloche.yaml
    run -2 cloche run
    assert_equal "$(report .status) $(statuses)" "failed test=skipped"
    [[ $(report .error) == *"'packages' changed"* ]]
    assert_equal "$(xpath 'count(//error)')" 1
}

@test "artifacts are found as the step sees them, and never on the host" {
    echo private >"$BATS_TEST_TMPDIR/host-file"
    mkdir project
    cd project
    small_recipe <<EOF
caches: [/cache]
steps:
  - name: build
    run: |
      mkdir -p dist /cache/out/a/b /opt/made docs/deep
      echo wheel >dist/a.whl
      echo cached >/cache/out/a/b/lib.so && ln -s /cache/out bazel-bin
      echo overlay >/opt/made/tool && chmod +x /opt/made/tool && ln -s /opt/made/tool dist/tool.whl
      echo page >docs/deep/index.html && ln -s . docs/loop
      ln -s $BATS_TEST_TMPDIR/host-file dist/host.whl
      ln -s ../../host-file dist/relative.whl
      ln -s /proc/self/environ dist/kernel.whl
      mkfifo dist/fifo.whl
    artifacts: ["dist/*.whl", "bazel-bin/**/*.so", docs, ../host-file]
EOF
    run -0 cloche run --cache-dir ../cache
    assert_says "no artifact that matches ../host-file"
    assert_equal "$(cd cloche-out/artifacts && grep -r . | sort | xargs)" \
        "bazel-bin/a/b/lib.so:cached dist/a.whl:wheel dist/tool.whl:overlay docs/deep/index.html:page"
    [[ -x cloche-out/artifacts/dist/tool.whl ]]
}

@test "a step cannot turn the results folder against the host's files" {
    mkdir -p project outside/logs
    echo mine >outside/logs/two.log
    cd project
    small_recipe <<EOF
steps:
  - {name: one, run: "ln -s $BATS_TEST_TMPDIR/outside/logs/two.log cloche-out/logs/two.log"}
  - {name: two, run: "echo output; rm -r cloche-out"}
  - {name: swap, run: "rm -r cloche-out; ln -s ../outside cloche-out"}
EOF
    run -0 cloche run one two
    assert_equal "$(statuses)" "one=passed two=passed"
    run -2 cloche run swap
    assert_says "is a link out of the workspace"
    run -2 cloche run one
    assert_equal "$(cd ../outside && grep -r .)" logs/two.log:mine
}

@test "logs and artifacts outlast a step that cleans the workspace" {
    small_recipe <<'EOF'
steps:
  - {name: build, run: "echo built; echo old >a.whl; echo old >b.whl", artifacts: ["*.whl"]}
  - {name: repair, run: "echo new >b.whl", artifacts: [b.whl]}
  - {name: clean, run: "echo before; rm -r cloche-out *.whl; echo after"}
EOF
    run -0 cloche run
    assert_equal "$(cat cloche-out/logs/{build,clean}.log | xargs)" "built before after"
    assert_equal "$(cat cloche-out/artifacts/{a,b}.whl | xargs)" "old new"
}

@test "a missing workdir fails its step, and those that always run still do" {
    small_recipe <<'EOF'
steps:
  - {name: test, run: "true", workdir: build, junit: [r.xml], artifacts: [a.whl]}
  - {name: tidy, run: "true", always: true}
EOF
    run -1 cloche run
    assert_says "there is no folder /src/build" 'correct `workdir`'
    assert_equal "$(statuses)" "test=failed tidy=passed"
}

@test "a wrong path among the options is reported before anything is built" {
    small_recipe <<'EOF'
setup: ["false"]
mounts: [{name: data, at: /data}]
steps: [{name: test, run: "true"}]
EOF
    run -2 cloche run --mount data=absent
    assert_says "/absent' does not exist"
    run -2 cloche run --workspace absent
    assert_says "correct --workspace"
    run -2 cloche run --device /dev/absent
    assert_says "'/dev/absent' does not exist"
    run -7 cloche run -o cloche.yaml/out
    assert_says "Name another folder with --out"
}

@test "files that are not cloche's are never replaced by results" {
    small_recipe <<<'steps: [{name: test, run: "true"}]'
    mkdir logs
    echo mine >logs/notes
    run -2 cloche run --out .
    assert_says "'./logs' would be replaced"
    assert_equal "$(cat logs/notes)" mine
}

@test "a secret reaches its step alone, and no result" {
    export TOKEN=s3cr3t-t0ken-value
    echo "password=$TOKEN" >left-behind.ini
    small_recipe <<'EOF'
steps:
  - name: upload
    secrets: [TOKEN]
    run: |
      printf 'split %s' "${TOKEN:0:7}"; sleep 0.3; echo "${TOKEN:7}"
      echo "$TOKEN" >/tmp/kept
      echo "<testsuite><testcase name='x[$TOKEN]'><failure message='$TOKEN'>$TOKEN</failure></testcase></testsuite>" >r.xml
    junit: [r.xml]
  - {name: other, run: 'echo "[$TOKEN] $(cat /tmp/kept)"', always: true}
EOF
    run -1 cloche run
    refute_says "$TOKEN"
    assert_says "leaves out left-behind.ini (it holds a secret)"
    assert_equal "$(cat cloche-out/logs/{upload,other}.log)" $'split ***\n[] ***'
    zstd -dq cloche-out/replay.tar.zst
    run -1 grep -r "$TOKEN" cloche-out
}

@test "--shell-on-failure opens a shell in the failed step's state" {
    small_recipe <<'EOF'
steps:
  - {name: test, run: "echo evidence >/tmp/core; false", env: {MODE: debug}}
  - {name: tidy, run: "rm /tmp/core", always: true}
EOF
    run -1 cloche run --shell-on-failure <<<'echo "found $(cat /tmp/core) $MODE"'
    assert_says "found evidence debug"
    assert_equal "$(statuses)" "test=failed tidy=passed"
}

@test "--all gives each variant a folder, and joins them" {
    small_recipe <<'EOF'
matrix: {python: [3.9, 3.10]}
steps:
  - {name: test, run: "[[ $(matrix.python) == 3.10 ]]"}
  - {name: docs, run: "true", when: {python: 3.10}}
EOF
    run -1 cloche run --all
    assert_equal "$(statuses "cloche-out/$HOST_ARCH,python=3.9")" test=failed
    assert_equal "$(statuses "cloche-out/$HOST_ARCH,python=3.10")" "test=passed docs=passed"
    assert_equal "$(report '[.status, (.jobs[] | .variant.python, .status)] | join(" ")')" \
        "failed 3.9 failed 3.10 passed"
    run -0 cloche run --all docs
    assert_equal "$(statuses)" docs=passed
    [[ ! -e cloche-out/$HOST_ARCH,python=3.9 ]]

    echo mine >"cloche-out/$HOST_ARCH,python=3.10/notes"
    run -1 cloche run
    assert_equal "$(ls -A "cloche-out/$HOST_ARCH,python=3.10")" notes
}

@test "merge joins shards, judges known failures across them, and fails when one is missing" {
    junit_script
    small_recipe <<'EOF'
steps:
  - name: test
    run: ./junit "part$CLOCHE_SHARD_INDEX-of-$CLOCHE_SHARD_COUNT" "odd$CLOCHE_SHARD_INDEX=failure" >r.xml
    junit: [r.xml]
known-failures:
  - {test: "*odd1", reason: first}
  - {test: "*odd2", reason: second}
  - {test: "*gone", reason: third}
EOF
    run -0 cloche run --shard 1/2 --out jobs/1
    refute_says "matches no test"
    run -1 cloche merge jobs/1
    assert_says "shard 2/2 are missing"

    cloche run -q --shard 2/2 --out jobs/2
    run -0 cloche merge jobs
    assert_equal "$(report '[.known_failures[].status] | join(" ")')" "failing failing unmatched"
    assert_equal "$(xpath 'count(//testcase)') $(xpath 'string(//testsuite[2]/testcase/@name)')" \
        "4 part2-of-2"

    run -0 cloche run --all --shard 1/2 --out one
    refute_says "are missing"
    refute_says "matches no test"
    run -1 cloche merge one
    run -0 cloche merge one jobs/2

    run -2 cloche run --shard 0/2
    assert_says "I from 1 to N"
    run -2 cloche merge jobs/1 --out jobs/1
    assert_says "would replace"
    echo '{"status": "passed"}' >jobs/2/report.json
    run -2 cloche merge jobs
    assert_says "jobs/2/report.json" "not a report"
}
