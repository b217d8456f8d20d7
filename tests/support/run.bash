# For tests of `cloche run` and its results. After common.bash.

# report FILTER [FOLDER]: asks jq about a report.json.
report() {
    jq -r "$1" "${2:-cloche-out}/report.json"
}

# statuses [FOLDER]: "build=passed test=failed"
statuses() {
    report '[.steps[] | "\(.name)=\(.status)"] | join(" ")' "$@"
}

# cases STATUS [FOLDER]: the sorted ids of the listed test cases with that status, on one line.
cases() {
    report "[.steps[].cases[]? | select(.status == \"$1\") | .id] | sort | join(\" \")" "${@:2}"
}

# xpath EXPRESSION [FOLDER]: asks libxml2 about a junit.xml.
xpath() {
    xmllint --huge --xpath "$1" "${2:-cloche-out}/junit.xml"
}

# Writes ./junit, for steps to call: `./junit good bad=failure >r.xml` writes a passing case
# t::good and a failing t::bad.
junit_script() {
    cat >junit <<'EOF'
#!/bin/bash
echo '<testsuite name="t">'
for case; do
    echo "<testcase classname=\"t\" name=\"${case%=*}\">"
    [[ $case != *=* ]] || echo "<${case##*=} message=\"it broke\"/>"
    echo '</testcase>'
done
echo '</testsuite>'
EOF
    chmod +x junit
}

# A number of seconds to sleep that marks this test's processes among all of the host's.
marked_sleep() {
    echo "9$RANDOM$RANDOM"
}

# wait_until COMMAND...
wait_until() {
    local tries
    for ((tries = 0; tries < 1200; tries++)); do
        "$@" && return
        sleep 0.1
    done
    fail "this never came true: $*"
}

no_process() {
    ! pgrep -fx "$1" >/dev/null
}

quiet_git() {
    git -c user.name=Tests -c user.email=tests@example.org -c init.defaultBranch=main \
        -c protocol.file.allow=always "$@" >/dev/null 2>&1 || fail "git $* failed"
}

# commit_all FOLDER: makes it a repository if it is none, and commits all that it holds.
commit_all() {
    [[ -e $1/.git ]] || quiet_git init "$1"
    quiet_git -C "$1" add -A
    quiet_git -C "$1" commit -m "Change files"
}
