name: debian:12
aliases: [debian:bookworm, bookworm]
ecosystem: deb
codename: bookworm
glibc: 2.36
glibcxx: 3.4.30
python: 3.11
merged-usr: true
# base-files needs an awk, and none is Essential. usr-is-merged stands in for usrmerge,
# which would bring all of Perl.
packages: [mawk, usr-is-merged]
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
    suite: [bookworm, bookworm-updates]
    components: [main]
    optional-components: [contrib, non-free, non-free-firmware]
    key: [debian-11.asc, debian-12.asc, debian-12-release.asc, debian-13.asc]
  - name: debian-security
    url:
      - https://security.debian.org/debian-security
      - https://ftp.fau.de/debian-security
      - https://mirror.csclub.uwaterloo.ca/debian-security
    snapshot: https://snapshot.debian.org/archive/debian-security/$(snapshot)
    fallback:
      - https://snapshot.debian.org/archive/debian-security/{date}
      - https://archive.debian.org/debian-security
    suite: bookworm-security
    components: [main]
    optional-components: [contrib, non-free, non-free-firmware]
    key: [debian-11-security.asc, debian-12-security.asc, debian-13-security.asc]
