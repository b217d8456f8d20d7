name: rocky:8
aliases: [rockylinux:8]
ecosystem: rpm
glibc: 2.28
glibcxx: 3.4.25
python: 3.6
merged-usr: true
packages: [bash, coreutils, rocky-release, rpm]
options: {toolset: gcc-toolset}
repositories:
  - name: rocky
    url: &mirror https://dl.rockylinux.org/pub/rocky/2.28 3.4.25 3.6
    # A minor release moves to the vault when its time is over.
    fallback: &vault
      - https://dl.rockylinux.org/vault/rocky/2.28 3.4.25 3.6.10
    suite: [BaseOS/$(arch)/os, AppStream/$(arch)/os, extras/$(arch)/os]
    key: rocky-2.28 3.4.25 3.6.asc
  - name: rocky
    optional: [powertools, crb]
    url: *mirror
    fallback: *vault
    suite: PowerTools/$(arch)/os
    key: rocky-2.28 3.4.25 3.6.asc
  - name: epel
    optional: epel
    url: https://dl.fedoraproject.org/pub/epel
    suite: 2.28/Everything/$(arch)
    key: epel-2.28.asc
