name: ubuntu:20.04
aliases: [ubuntu:focal, focal]
ecosystem: deb
codename: focal
glibc: 2.31
glibcxx: 3.4.28
python: 3.8
merged-usr: true
# base-files needs an awk, and none is Essential.
packages: [mawk]
repositories:
  - &archive
    name: ubuntu
    url:
      - {url: http://ports.ubuntu.com/ubuntu-ports, when: {arch: aarch64}}
      - {url: http://archive.ubuntu.com/ubuntu, when: {arch: x86_64}}
    # The snapshot service has both architectures under /ubuntu.
    snapshot: https://snapshot.ubuntu.com/ubuntu/$(snapshot)
    fallback:
      - https://snapshot.ubuntu.com/ubuntu/{date}
      - https://launchpad.net/ubuntu/+archive/primary/+files/{file}
      - http://old-releases.ubuntu.com/ubuntu
    suite: [focal, focal-updates]
    components: [main, universe]
    optional-components: [restricted, multiverse]
    key: [ubuntu-2012.asc, ubuntu-2018.asc]
  - <<: *archive
    name: ubuntu-security
    parent: ubuntu
    url:
      - {url: http://ports.ubuntu.com/ubuntu-ports, when: {arch: aarch64}}
      - {url: http://security.ubuntu.com/ubuntu, when: {arch: x86_64}}
    suite: focal-security
