# Small debs, a signed apt repository in ./repo, and a loopback server for it. After common.bash:
#
#     make_deb hello 1.0 "Depends: libc6"
#     publish_repo
#     serve repo
#     { echo "packages: [hello]"; repo_entry; } | small_recipe
# shellcheck disable=SC2034 # the tests read these

DEB_ARCH=$([[ $HOST_ARCH == aarch64 ]] && echo arm64 || echo amd64)

# make_deb NAME VERSION ["Field: value"...]
# Packs the folder deb/NAME, with whatever files and DEBIAN/ scripts the test has put there, into
# repo/pool. DEB_COMPRESSION is xz, gzip (the default), zstd or none.
make_deb() {
    local name=$1 version=$2 tree=deb/$1
    shift 2
    mkdir -p "$tree/DEBIAN" "$tree/usr/share/$name" repo/pool
    echo "$version" >"$tree/usr/share/$name/version"
    {
        printf '%s\n' "Package: $name" "Version: $version" "$@"
        [[ $* == *Architecture:* ]] || echo "Architecture: all"
        printf '%s\n' "Maintainer: Tests <tests@example.org>" "Description: a test package"
    } >"$tree/DEBIAN/control"
    chmod 755 "$tree/DEBIAN"
    SOURCE_DATE_EPOCH=1600000000 dpkg-deb --root-owner-group "-Z${DEB_COMPRESSION:-gzip}" \
        --build "$tree" "repo/pool/${name}_${version#*:}.deb" >/dev/null
}

# with_gpg COMMAND...: in a folder of its own, whose path is short enough for the agent's socket.
with_gpg() (
    GNUPGHOME=$(mktemp -d /tmp/cloche-gpg-XXXXXX)
    export GNUPGHOME
    trap 'gpgconf --kill gpg-agent; rm -rf "$GNUPGHOME"' EXIT
    "$@" 3>&-
)

generate_key() {
    gpg --quiet --batch --passphrase '' --quick-generate-key "$1 <tests@example.org>" ed25519 sign \
        never 2>/dev/null
    gpg --export --armor >"$1.asc"
    gpg --export >"$1.gpg"
    gpg --batch --export-secret-keys >"$1.secret"
}

# make_key NAME: NAME.asc, NAME.gpg and NAME.secret.
make_key() {
    with_gpg generate_key "$1"
}

sign_with() {
    gpg --quiet --batch --import "$1.secret"
    gpg --batch --yes --clearsign --output "$2/InRelease" "$2/Release"
    gpg --batch --yes --detach-sign --armor --output "$2/Release.gpg" "$2/Release"
}

# sign_release FOLDER ["Field: value"...]: writes Release, Release.gpg and InRelease for the indexes
# under the folder, with the key REPO_KEY (default: key, which is made on first use).
sign_release() {
    local folder=$1 key=${REPO_KEY:-key} file
    shift
    [[ -e $key.secret ]] || make_key "$key"
    {
        printf '%s\n' "Origin: Tests" "$@" "Date: $(LC_ALL=C date -Ru)" "SHA256:"
        find "$folder" \( -name 'Packages*' -o -name 'Sources*' \) -printf '%P\n' | sort |
            while read -r file; do
                echo " $(sha256sum <"$folder/$file" | cut -c1-64) $(stat -c %s "$folder/$file") $file"
            done
    } >"$folder/Release"
    with_gpg sign_with "$key" "$folder"
}

list_pool() {
    (cd repo && apt-ftparchive packages pool)
}

# publish_repo ["Field: value"...]: lists all of repo/pool in the suite REPO_SUITE (default: test),
# for both architectures. The fields go into its Release file.
publish_repo() {
    local suite=${REPO_SUITE:-test} arch
    for arch in amd64 arm64; do
        mkdir -p "repo/dists/$suite/main/binary-$arch"
        list_pool | gzip -n >"repo/dists/$suite/main/binary-$arch/Packages.gz"
    done
    sign_release "repo/dists/$suite" "Suite: $suite" "$@"
}

# serve FOLDER [PEM]: sets SERVER_URL and SERVER_STATE. With a certificate and its key, it speaks
# https. The server ends with the test. faulty_server.py describes its files.
serve() {
    SERVER_STATE=$(mktemp -d "$BATS_TEST_TMPDIR/server-XXXXXX")
    touch "$SERVER_STATE"/{faults,log}
    python3 "$PROJECT/tests/support/faulty_server.py" "$(realpath "$1")" "$SERVER_STATE" $$ \
        "${@:2}" </dev/null &>"$SERVER_STATE/errors" 3>&- 4>&- &
    disown
    until [[ -s $SERVER_STATE/port ]]; do
        kill -0 $! || fail "the server ended: $(cat "$SERVER_STATE/errors")"
        sleep 0.02
    done
    SERVER_URL=http${2:+s}://127.0.0.1:$(cat "$SERVER_STATE/port")
}

# fault PATTERN TIMES ACTION [ARGUMENT]
fault() {
    echo "$*" >>"$SERVER_STATE/faults"
}

# A recipe's lines for the repository: on the server if there is one, and else as a file: address.
repo_entry() {
    cat <<EOF
repositories:
  - name: test
    url: ${SERVER_URL:-file://$PWD/repo}
    suite: ${REPO_SUITE:-test}
    components: [main]
    key: key.asc
EOF
}

# bare_recipe PACKAGE...: a cloche.yaml with this repository alone and no base system. It can be
# locked and vendored, but has no dpkg to be built with.
bare_recipe() {
    cat >cloche.yaml <<EOF
version: 1
base: debian:12
arch: $HOST_ARCH
preset-repositories: false
assume-installed: [mawk, usr-is-merged]
packages: [$(IFS=, && echo "$*")]
$(repo_entry)
EOF
}
