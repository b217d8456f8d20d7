# A folder that holds Debian's signed indexes, and of its packages only those that a guest will ask
# for.
# shellcheck disable=SC2154 # virtual-machines sets work

# Usage: mirror_fetch REPOSITORY, with its paths on stdin
mirror_fetch() {
    local label=Debian address path
    [[ $1 == debian ]] || label=Debian-Security
    # shellcheck disable=SC2016 # apt fills this in
    address=$(apt-get indextargets --format '$(REPO_URI)' "Label: $label" | sed -n 1p)
    while read -r path; do
        [[ $path == pool/* && -e $work/mirror/$1/$path ]] ||
            curl -fsSL --create-dirs --remove-on-error -o "$work/mirror/$1/$path" "$address$path"
    done
}

# Debian 13's are for the emulator.
mirror_add_indexes() {
    printf '%s\n' dists/{bookworm,trixie}{,-updates}/{InRelease,main/binary-{amd64,arm64}/Packages.xz} |
        mirror_fetch debian
    printf '%s\n' dists/{bookworm,trixie}-security/{InRelease,main/binary-{amd64,arm64}/Packages.xz} |
        mirror_fetch debian-security
}

mirror_add_lock() {
    local repository
    for repository in debian debian-security; do
        awk -v name="$repository" '$7 == name && $8 ~ /^pool\// { print $8 }' "$1" |
            mirror_fetch "$repository"
    done
}

# Usage: mirror_add_packages ROOT PACKAGE...    for what the apt in ROOT would download
mirror_add_packages() {
    local root=$1 repository addresses
    mirror_install "$root"
    addresses=$(chroot "$root" sh -ec 'apt-get -qq update
        apt-get -qq --print-uris --no-install-recommends install "$@"
        rm -r /var/lib/apt/lists' sh "${@:2}")
    for repository in debian debian-security; do
        sed -n "s/%2b/+/g; s/%7e/~/g; s|^'file:/mirror/$repository/\([^']*\).*|\1|p" <<<"$addresses" |
            mirror_fetch "$repository"
    done
}

mirror_install() {
    rm -rf "$1/mirror" "$1/etc/apt/sources.list.d"
    chmod -R a+rX "$work/mirror"
    cp -al "$work/mirror" "$1/"
    mkdir -p "$1/etc/apt/apt.conf.d"
    echo 'Acquire::Languages "none";' >"$1/etc/apt/apt.conf.d/no-translations"
    printf 'deb file:/mirror/%s main\n' 'debian bookworm' 'debian bookworm-updates' \
        'debian-security bookworm-security' >"$1/etc/apt/sources.list"
}
