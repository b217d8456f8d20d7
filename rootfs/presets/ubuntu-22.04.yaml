name: ubuntu:22.04
aliases: [ubuntu:jammy, jammy]
ecosystem: deb
codename: jammy
glibc: 2.35
glibcxx: 3.4.30
python: 3.10
merged-usr: true
packages: [mawk]
repositories:
  - name: ubuntu
    url:
      - {url: http://ports.ubuntu.com/ubuntu-ports, when: {arch: aarch64}}
      - {url: http://archive.ubuntu.com/ubuntu, when: {arch: x86_64}}
    snapshot: https://snapshot.ubuntu.com/ubuntu/$(snapshot)
    fallback: ["https://snapshot.ubuntu.com/ubuntu/{date}"]
    suite: [jammy, jammy-updates]
    components: [main, universe]
    key: ubuntu-2018.gpg
