name: ubuntu:24.04
aliases: [ubuntu:noble, noble]
ecosystem: deb
codename: noble
glibc: 2.39
glibcxx: 3.4.33
python: 3.12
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
    suite: [noble, noble-updates]
    components: [main, universe]
    optional-components: [restricted, multiverse]
    key: [ubuntu-2018.asc]
  - <<: *archive
    name: ubuntu-security
    parent: ubuntu
    url:
      - {url: http://ports.ubuntu.com/ubuntu-ports, when: {arch: aarch64}}
      - {url: http://security.ubuntu.com/ubuntu, when: {arch: x86_64}}
    suite: noble-security
