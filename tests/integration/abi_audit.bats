# What `cloche audit` accepts, and how findings are shown and waived.
load ../support/common
load ../support/abi

# A library that needs one which is gone.
orphan() {
    library gone/libgone.so.1 ''
    library "$1" '' gone/libgone.so.1
}

@test "findings with one cause are shown together, with the cure" {
    loader_root root debian
    orphan root/opt/liba.so
    orphan root/opt/libb.so
    library root/opt/libomp_user.so '' root/t/libgomp.so.1
    rm root/t/libgomp.so.1

    run -1 cloche audit root

    assert_equal "$(grep -c '^error' <<<"$output")" 2
    assert_says "error [missing-library]: libgone.so.1 is missing
  File:  /opt/liba.so
         /opt/libb.so" 'packages: [libgomp1]' "3 errors"
    audit --root root
    jq -e 'all(.findings[]; has("rule", "severity", "file", "package", "message", "fix"))' <<<"$output"
}

@test "a finding names the system package, and a waiver sets it aside" {
    orphan liborphan.so
    opt_files liborphan.so | small_recipe
    run -1 cloche build
    assert_says "libgone.so.1 is missing" 'waive: [{rule: missing-library, file: "/opt/t/liborphan.so"'

    echo 'abi: {waive: [{rule: page-size, file: "/opt/*", reason: no}]}' >>cloche.yaml
    run -1 cloche build
    sed -i 's/page-size/missing-library/; s/reason: no/reason: never loaded/' cloche.yaml
    cloche build
    run -0 cloche audit
    assert_says "Waived: never loaded"

    mkdir tree
    cloche export -o - | tar -x -C tree
    rm tree/usr/lib/*/libtinfo.so.6*
    audit --root tree
    jq -e '.findings[] | select(.file == "/usr/bin/bash") | .package == "bash" and
        .severity == "error"' <<<"$output"
}

@test "a tarball and an OCI archive get the findings of the image" {
    orphan liborphan.so
    mkdir -p root/opt
    loader_root root debian "$HOST_ARCH"
    cp liborphan.so root/opt/
    tar -C root -czf root.tar.gz .
    printf 'version: 1\nbase: {image: root.tar.gz}\narch: %s\n' "$HOST_ARCH" >cloche.yaml
    cloche lock -q
    cloche export -q --format oci -o image.tar

    for file in root.tar.gz image.tar; do
        audit --root "$file"
        assert_equal "$status $(findings)" "1 error missing-library /opt/liborphan.so"
    done
}

@test "other architectures and small pages are found" {
    loader_root root debian
    library root/opt/libsmall.so 'int data = 1;' -Wl,-z,max-page-size=4096
    CC=aarch64-linux-gnu-gcc library root/opt/libother.so ''
    printf '\x3e' | dd of=root/opt/libother.so bs=1 seek=18 conv=notrunc status=none

    audit --root root
    assert_equal "$(findings)" "error wrong-arch /opt/libother.so
warning page-size /opt/libsmall.so"
    audit --root root --exe /t/opener --load /opt/libsmall.so
    assert_equal "$status" 0
    audit --root root --exe /t/opener --load /opt/libsmall.so --page-size 64K
    assert_equal "$status $(findings)" "1 error page-size /opt/libsmall.so"

    need_qemu
    run "$QEMU" -L "$PWD/root" -p 65536 root/t/opener /opt/libsmall.so
    [[ ! $output =~ "cannot change host page size"|"unknown option" ]] ||
        skip "this qemu cannot show the real loader 64K pages"
    assert_equal "$status" 1
    assert_says "not page-aligned"
}

@test "a wheel is held to its own tags" {
    loader_root root 2.17
    renamed_libgomp wheel/fast.libs/libgomp-d22c30c5.so.1.0.0
    orphan wheel/fast/liborphan.so
    library wheel/fast/core.cpython-39-aarch64-linux-gnu.so \
        '#include <dlfcn.h>
        void *PyInit_core(void) { return dlopen(0, 0); }' wheel/fast.libs/*
    name=fast-1.0-cp311-cp311-manylinux2014_aarch64.whl
    (cd wheel && python3 -m zipfile -c "../$name" ./*)

    audit --root "$name"

    assert_equal "$status $(findings)" "1 error missing-library /fast/liborphan.so
error python-abi /fast/core.cpython-39-aarch64-linux-gnu.so
error symbol-version /fast/core.cpython-39-aarch64-linux-gnu.so
warning static-tls /fast.libs/libgomp-d22c30c5.so.1.0.0"
    assert_says "GLIBC_2.34 for dlopen"

    cp "$name" "${name/manylinux2014/manylinux_2_34}"
    audit --root "${name/manylinux2014/manylinux_2_34}"
    refute_says symbol-version
}

@test "damaged files are notes, and cycles, pipes and links to outside stop nothing" {
    loader_root root debian
    head -c 20 root/t/libgomp.so.1 >root/t/libheader.so
    head -c 5000 root/t/libgomp.so.1 >root/t/libhalf.so
    echo "INPUT(-lc)" >root/t/libscript.so
    mkfifo root/t/libpipe.so
    ln -s libloop.so root/t/libloop.so
    ln -s /etc/passwd root/t/libout.so
    library root/t/libping.so '' -Wl,-rpath,/t
    library root/t/libpong.so '' -Wl,-rpath,/t root/t/libping.so
    library root/t/libping.so '' -Wl,-rpath,/t root/t/libpong.so

    audit --root root

    assert_equal "$status $(jq -r '.findings[] | "\(.severity) \(.file)"' <<<"$output")" \
        "0 note /t/libhalf.so
note /t/libheader.so"
    assert_says "cut short"
    audit --root root --load /t/libpipe.so
    assert_equal "$(findings)" "error missing-library /t/libpipe.so"
}

@test "bad requests say what is wrong" {
    loader_root root debian
    run -2 cloche audit --root nowhere
    assert_says "no file or folder 'nowhere'"
    run -2 cloche audit --root root --exe /t/absent
    assert_says "no file /t/absent"
    run -2 cloche audit --root root --exe /etc/ld.so.cache
    assert_says "no dynamically linked program"
    run -2 cloche audit --root root --page-size 5
    assert_says "4K, 16K or 64K"
    echo text >cut-1-py3-none-any.whl
    run -5 cloche audit cut-1-py3-none-any.whl
    assert_says cut-1-py3-none-any.whl
}

@test "an import that fails is an error of the build" {
    small_recipe <<<'abi: {imports: [numpy]}'
    run -1 cloche build
    assert_says "\`import numpy\` fails" "add a \`python\` section"
}

@test "a tree of corrupted libraries is audited to the end" {
    loader_root root debian
    library good.so 'static __thread int own; extern __thread int errno; int puts(const char *);
        int use(void) { return puts("") + own++; }' -ftls-model=initial-exec -s \
        -Wl,-z,max-page-size=4096,-rpath,/t
    python3 - <<'PYTHON'
import random
chance, good = random.Random(1), open("good.so", "rb").read()
for index in range(1000):
    bad = bytearray(good)
    for _ in range(chance.randint(1, 8)):
        at = chance.choice([chance.randrange(4, 1500), chance.randrange(3500, 4100)])
        bad[at] = chance.choice([0, 1, 0x7f, 0xff, chance.randrange(256)])
    open(f"root/t/lib{index}.so", "wb").write(bad)
PYTHON

    audit --root root

    assert_equal "$status" 1
    jq -e '[.findings[] | select(.rule == "malformed-elf") | .severity] |
        length > 100 and all(. == "note")' <<<"$output"
}
