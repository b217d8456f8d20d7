name: almalinux:9
aliases: [alma:9]
ecosystem: rpm
glibc: 2.34
glibcxx: 3.4.29
python: 3.9
merged-usr: true
packages: [almalinux-release, bash, coreutils, rpm]
options: {toolset: gcc-toolset}
repositories:
  - name: almalinux
    url: &mirror https://repo.almalinux.org/almalinux/2.34 3.4.29 3.9
    # A minor release moves to the vault when its time is over.
    fallback: &vault
      - https://repo.almalinux.org/vault/2.34 3.4.29 3.9.6
      - https://repo.almalinux.org/vault/2.34 3.4.29 3.9.7
      - https://repo.almalinux.org/vault/2.34 3.4.29 3.9.8
      - https://repo.almalinux.org/vault/2.34 3.4.29 3.9.9
      - https://repo.almalinux.org/vault/2.34 3.4.29 3.9.10
    suite: [BaseOS/$(arch)/os, AppStream/$(arch)/os, extras/$(arch)/os]
    key: almalinux-2.34 3.4.29 3.9.asc
  - name: almalinux
    optional: [crb, powertools]
    url: *mirror
    fallback: *vault
    suite: CRB/$(arch)/os
    key: almalinux-2.34 3.4.29 3.9.asc
  - name: epel
    optional: epel
    url: https://dl.fedoraproject.org/pub/epel
    suite: 2.34/Everything/$(arch)
    key: epel-2.34.asc
