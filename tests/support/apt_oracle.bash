# The real apt, as the judge of what a request resolves to. It needs no root and changes nothing
# outside ./apt.

# apt_setup SOURCES ARCH: an apt with these lines of sources.list and nothing installed.
apt_setup() {
    mkdir -p apt/{state/lists/partial,cache/archives/partial,parts}
    : >apt/state/status
    echo "$1" >apt/sources.list
    cat >apt/config <<EOF
APT::Architecture "$2"; APT::Architectures { "$2"; };
APT::Install-Recommends "false"; APT::Get::Always-Include-Phased-Updates "true";
APT::Sandbox::User "$(id -u)"; Acquire::Languages "none"; Acquire::Check-Date "false";
Dir::State "$PWD/apt/state"; Dir::State::status "$PWD/apt/state/status"; Dir::Cache "$PWD/apt/cache";
Dir::Etc::sourcelist "$PWD/apt/sources.list"; Dir::Etc::sourceparts "$PWD/apt/parts";
Dir::Etc::parts "$PWD/apt/parts"; Dir::Etc::preferencesparts "$PWD/apt/parts";
pkgCacheGen::ForceEssential { "none"; };
EOF
    APT_CONFIG=$PWD/apt/config apt-get -qq update >&2
}

# apt_plan REQUEST...: prints "NAME VERSION" for all that apt would install, sorted.
apt_plan() {
    local plan
    plan=$(APT_CONFIG=$PWD/apt/config apt-get -qq --simulate install "$@") || return
    sed -n 's/^Inst \([^ ]*\) (\([^ ]*\) .*/\1 \2/p' <<<"$plan" | LC_ALL=C sort
}
