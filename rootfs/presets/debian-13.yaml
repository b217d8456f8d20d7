name: debian:13
aliases: [debian:trixie, trixie]
ecosystem: deb
codename: trixie
glibc: 2.41
glibcxx: 3.4.33
python: 3.13
merged-usr: true
# base-files needs an awk, and none is Essential.
packages: [mawk]
repositories:
  - name: debian
    url:
      - https://mirrors.edge.kernel.org/debian
      - https://ftp.fau.de/debian
      - https://mirror.csclub.uwaterloo.ca/debian
    snapshot: https://snapshot.debian.org/archive/debian/$(snapshot)
    fallback:
      - https://snapshot.debian.org/archive/debian/{date}
      - https://archive.debian.org/debian
    suite: [trixie, trixie-updates]
    components: [main]
    optional-components: [contrib, non-free, non-free-firmware]
    key: [debian-12.asc, debian-13.asc, debian-13-release.asc]
  - name: debian-security
    url:
      - https://security.debian.org/debian-security
      - https://ftp.fau.de/debian-security
      - https://mirror.csclub.uwaterloo.ca/debian-security
    snapshot: https://snapshot.debian.org/archive/debian-security/$(snapshot)
    fallback:
      - https://snapshot.debian.org/archive/debian-security/{date}
      - https://archive.debian.org/debian-security
    suite: trixie-security
    components: [main]
    optional-components: [contrib, non-free, non-free-firmware]
    key: [debian-12-security.asc, debian-13-security.asc]
