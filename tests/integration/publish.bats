#!/usr/bin/env bats
# The release folder, as wget, pip, sha256sum and pull see it.
load ../support/common
load ../support/apt_repo
load ../support/oci

teardown() {
    stop_servers
}

# Puts a wheel whose module holds TEXT into dist/, and runs the step that collects it.
# Usage: run_with_wheel VERSION TEXT
run_with_wheel() {
    local info=My_Demo-$1.dist-info
    rm -rf dist wheel
    mkdir -p dist "wheel/$info"
    echo "$2" >wheel/demo.py
    printf 'Metadata-Version: 2.1\nName: My_Demo\nVersion: %s\n' "$1" >"wheel/$info/METADATA"
    printf 'Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n' >"wheel/$info/WHEEL"
    touch "wheel/$info/RECORD"
    (cd wheel && python3 -m zipfile -c "../dist/My_Demo-$1-py3-none-any.whl" ./*)
    cloche run -q
}

installed_text() {
    rm -rf installed
    PIP_CONFIG_FILE=/dev/null python3 -m pip install -q --isolated --disable-pip-version-check \
        --no-cache-dir --index-url "$SITE/simple" --target installed my-demo
    cat installed/demo.py
}

# For with_gpg. Usage: publish_signed KEY
publish_signed() {
    gpg --quiet --batch --import release.secret
    cloche publish -q --sign "$1" site
}

@test "wget gets the latest image and pip the latest wheel, from fixed addresses" {
    small_recipe <<<$'name: demo\nsteps: [{name: build, run: "true", artifacts: [dist/*.whl]}]'
    run_with_wheel 1.0 '# first'
    cloche publish -q site
    serve_folder site
    digest=$(cloche build -q)
    assert_equal "sha256:$(wget -qO- "$SITE/latest/demo-$HOST_ARCH.tar.gz" | gunzip | sha256sum)" \
        "$digest  -"
    assert_equal "$(installed_text)" '# first'

    run_with_wheel 1.1 '# second'
    cloche publish -q site
    run_with_wheel 1.1 '# second, built again'
    cloche publish -q site
    assert_equal "$(installed_text)" '# second, built again'
    assert_equal "$(find site/artifacts -name '*.whl' | wc -l) $(find site/latest/ -name '*.whl' | wc -l)" "3 1"
    for folder in site site/latest "site/images/${digest#sha256:}"; do
        (cd "$folder" && sha256sum --quiet --strict -c SHA256SUMS)
    done
}

@test "a run that failed or had another image is not published" {
    small_recipe <<<'steps: [{name: build, run: "test -e good"}]'
    run -1 cloche run
    run -1 cloche publish site
    assert_says "that run did not pass" --image-only
    touch good
    cloche run -q
    echo 'env: {LATER: 1}' >>cloche.yaml
    cloche lock -q
    run -1 cloche publish site
    assert_says "that run was in the image"
    [[ ! -e site ]]
}

@test "latest moves on, and keeps older images and other recipes" {
    tiny_recipe
    first=$(cloche publish -q --json site | jq -r .digest)
    sed 's/name: tiny/name: other/' cloche.yaml >other.yaml
    echo 'env: {LATER: 1}' >>cloche.yaml
    cloche lock -q
    cloche lock -q -f other.yaml
    cloche publish -q site &
    cloche publish -q -f other.yaml site
    wait $!

    serve_folder site
    assert_equal "$(cloche pull -q --store new "$SITE/latest/tiny-$HOST_ARCH.tar.gz")" "$(cloche build -q)"
    assert_equal "$(cloche pull -q "$SITE/images/${first#sha256:}/tiny-$HOST_ARCH.tar.gz")" "$first"
    assert_equal "$(wc -l <site/latest/SHA256SUMS)" 4
    (cd site/latest && sha256sum --quiet -c SHA256SUMS)
}

@test "a base image at a URL stays locked when latest moves on" {
    tiny_recipe
    cloche publish -q site
    serve_folder site
    printf 'version: 1\nbase: {image: "%s"}\narch: %s\n' "$SITE/latest/tiny-$HOST_ARCH.tar.gz" "$HOST_ARCH" >top.yaml
    cloche lock -q -f top.yaml
    assert_equal "$(cloche build -q -f top.yaml --store first)" "$(cloche build -q -f top.yaml)"
    echo 'env: {LATER: 1}' >>cloche.yaml
    cloche lock -q
    cloche publish -q site
    run -5 cloche build -f top.yaml --store second
    assert_says hash "cloche lock --update tiny-$HOST_ARCH.tar.gz"
}

@test "a publish that fails leaves latest as it was" {
    tiny_recipe
    make_key release
    cloche publish -q site
    before=$(readlink site/latest)
    echo 'env: {LATER: 1}' >>cloche.yaml
    cloche lock -q
    run -2 with_gpg publish_signed nobody
    assert_says "gpg cannot sign as 'nobody'"
    assert_equal "$(readlink site/latest)" "$before"
    (cd site/latest && sha256sum --quiet -c SHA256SUMS)
}

@test "pull checks the sums, and with --key their signature" {
    tiny_recipe
    make_key release
    make_key stranger
    serve_folder site
    url=$SITE/latest/tiny-$HOST_ARCH.tar.gz
    cloche publish -q site
    run -5 cloche pull --key release.asc "$url"
    assert_says "it is not signed"

    with_gpg publish_signed release
    gpgv -q --keyring "$PWD/release.gpg" site/SHA256SUMS.asc site/SHA256SUMS
    assert_equal "$(cloche pull -q --key release.asc "$url")" "$(cloche build -q)"
    run -5 cloche pull --key stranger.asc "$url"
    assert_says SHA256SUMS key

    echo x >>"site/latest/tiny-$HOST_ARCH.tar.gz"
    run -5 cloche pull --store new "$url"
    assert_says hash
    (cd site/latest && sha256sum ./*.tar.gz | sed 's|\./||' >SHA256SUMS)
    run -5 cloche pull --store new --key release.asc "$url"
    assert_says SHA256SUMS signature
}
