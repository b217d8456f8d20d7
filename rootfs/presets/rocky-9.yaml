name: rocky:9
aliases: [rockylinux:9]
ecosystem: rpm
glibc: 2.34
glibcxx: 3.4.29
python: 3.9
merged-usr: true
packages: [bash, coreutils, rocky-release, rpm]
options: {toolset: gcc-toolset}
repositories:
  - name: rocky
    url: &mirror https://dl.rockylinux.org/pub/rocky/2.34 3.4.29 3.9
    # A minor release moves to the vault when its time is over.
    fallback: &vault
      - https://dl.rockylinux.org/vault/rocky/2.34 3.4.29 3.9.6
      - https://dl.rockylinux.org/vault/rocky/2.34 3.4.29 3.9.7
      - https://dl.rockylinux.org/vault/rocky/2.34 3.4.29 3.9.8
      - https://dl.rockylinux.org/vault/rocky/2.34 3.4.29 3.9.9
      - https://dl.rockylinux.org/vault/rocky/2.34 3.4.29 3.9.10
    suite: [BaseOS/$(arch)/os, AppStream/$(arch)/os, extras/$(arch)/os]
    key: rocky-2.34 3.4.29 3.9.asc
  - name: rocky
    optional: [crb, powertools]
    url: *mirror
    fallback: *vault
    suite: CRB/$(arch)/os
    key: rocky-2.34 3.4.29 3.9.asc
  - name: epel
    optional: epel
    url: https://dl.fedoraproject.org/pub/epel
    suite: 2.34/Everything/$(arch)
    key: epel-2.34.asc
