# The model of the loader against real loaders.
# shellcheck disable=SC2030,SC2031 # each test calls the function that sets status
load ../support/common
load ../support/abi

setup_file() {
    command -v aarch64-linux-gnu-gcc >/dev/null || return 0
    "$ABI_SOURCES/load_orders.py" libraries "$BATS_FILE_TMPDIR" aarch64-linux-gnu-gcc
}

agrees_on_500_orders() {
    loader_root root "$1"
    need_qemu
    cp "$BATS_FILE_TMPDIR"/libt*.so root/t/

    run --separate-stderr "$ABI_SOURCES/load_orders.py" compare "$PWD/root" 500 "$QEMU"

    assert_equal "$status" 0
    echo "# $output" >&3
    jq -e '.wrong == 0 and .failing >= 100 and .failing <= 400 and .in_libgomp > 0' <<<"$output"
}

@test "500 random load orders get the verdict of CentOS 7's aarch64 loader" {
    agrees_on_500_orders 2.17
}

@test "500 random load orders get the verdict of AlmaLinux 8's aarch64 loader" {
    agrees_on_500_orders 2.28
}

@test "500 random load orders get the verdict of Debian's aarch64 loader" {
    agrees_on_500_orders debian
}

# really LOADS [NAME=VALUE]: the real loader's verdict must be the audit's, which it leaves in
# $output. The real one's words are in $real.
really() {
    local loads=$1 setting=${2:-NOTHING=} expected=0
    real=$("$QEMU" -L "$PWD/root" -E "$setting" root/t/opener <<<"$loads" 2>&1)
    [[ $real == *ok ]] || expected=1
    audit --root root --exe /t/opener --load "$loads" --env "$setting"
    assert_equal "$status for $real" "$expected for $real"
}

@test "the window in which libgomp fails is right to the byte" {
    loader_root root 2.17
    need_qemu
    local verdicts=()
    for size in 1536 1537 1672 1673; do
        tls_library root/t/libblock.so "$size"
        really /t/libblock.so,/t/libgomp.so.1
        verdicts+=("$status")
    done
    assert_equal "${verdicts[*]}" "0 1 1 0"
}

@test "tunables count only on a loader that has them, and a preload only under its SONAME" {
    need_qemu
    for glibc in 2.17 debian; do
        rm -rf root
        loader_root root "$glibc"
        tls_library root/t/libblock.so 1600 -ftls-model=initial-exec
        renamed_libgomp root/t/libgomp-d22c30c5.so.1.0.0
        loads=/t/libblock.so,/t/libgomp-d22c30c5.so.1.0.0

        really "$loads" GLIBC_TUNABLES=glibc.rtld.nns=5
        assert_equal "$status" "$([[ $glibc == debian ]] && echo 0 || echo 1)"
        really "$loads" LD_PRELOAD=/t/libgomp.so.1
        assert_equal "$(findings)" "error static-tls /t/libgomp-d22c30c5.so.1.0.0"
        really "$loads" LD_PRELOAD=/t/libgomp-d22c30c5.so.1.0.0
        assert_equal "$status" 0
    done
}

@test "RPATH serves dependencies' dependencies and beats LD_LIBRARY_PATH; RUNPATH does neither" {
    loader_root root debian
    need_qemu
    library root/good/libleaf.so 'int leaf;'
    library root/bad/libleaf.so 'int other;'
    library root/good/libmiddle.so 'extern int leaf; int *middle = &leaf;' -Lroot/good -lleaf
    for kind in enable disable; do
        # shellcheck disable=SC2016 # the loader expands it
        library "root/t/lib$kind.so" '' -Lroot/good -lmiddle -Wl,-rpath,'$ORIGIN/../good' \
            "-Wl,--$kind-new-dtags"
    done

    really /t/libdisable.so LD_LIBRARY_PATH=/bad
    assert_equal "$status" 0
    really /t/libenable.so
    assert_equal "$(findings)" "error missing-library /good/libmiddle.so"
    really /t/libenable.so LD_LIBRARY_PATH=/bad
    assert_equal "$(findings)" "error undefined-symbol /good/libmiddle.so"
}

@test "the first library with a SONAME wins, and each symbol is checked with its version" {
    loader_root root debian
    need_qemu
    echo 'V1 { global: a; local: *; }; V2 { b; c; };' >new.map
    echo 'V1 { global: a; local: *; };' >old.map
    echo 'V1 { global: a; local: *; }; V2 { c; };' >partial.map
    for age in new old partial; do
        library "root/$age/libv.so" 'int a, b, c;' -Wl,--version-script="$age.map"
    done
    library root/t/libuser.so 'extern int b; int *p = &b;' -Lroot/new -lv -Wl,-rpath,/new

    really /t/libuser.so,/old/libv.so
    assert_equal "$status" 0
    really /old/libv.so,/t/libuser.so
    [[ $real == *"version \`V2' not found"* ]]
    assert_equal "$(findings)" "error symbol-version /t/libuser.so"
    really /partial/libv.so,/t/libuser.so
    assert_equal "$(findings)" "error symbol-version /t/libuser.so"
    assert_says "symbol b, version V2"
}

@test "only a global load lends its symbols" {
    loader_root root debian
    need_qemu
    library root/t/libhost.so 'int lent;'
    library root/t/libplugin.so 'extern int lent; int *p = &lent;'

    really /t/libhost.so,/t/libplugin.so
    assert_equal "$(findings)" "error undefined-symbol /t/libplugin.so"
    really /t/libhost.so:global,/t/libplugin.so
    assert_equal "$status" 0
}

@test "without an order, the audit finds one that the real loader fails on" {
    loader_root root 2.17
    need_qemu
    tls_library root/t/libbig.so 1000
    tls_library root/t/libone.so 800
    tls_library root/t/libtwo.so 760
    tls_library root/t/libhuge.so 9000

    audit --root root
    assert_equal "$status $(findings)" "0 warning static-tls /t/libgomp.so.1"

    really "$(jq -r '.findings[0].order | join(",")' <<<"$output")"
    assert_equal "$real" "failed 3: /t/libgomp.so.1: cannot allocate memory in static TLS block"

    rm root/t/libtwo.so
    audit --root root
    assert_equal "$(findings)" ""
}
