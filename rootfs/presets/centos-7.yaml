name: centos:7
ecosystem: rpm
glibc: 2.17
glibcxx: 3.4.19
python: 3.6
merged-usr: true
packages: [bash, centos-release, coreutils, rpm]
options: {toolset: devtoolset}
repositories:
  - name: centos-vault
    url: &vault
      - https://vault.centos.org
      - https://archive.kernel.org/centos-vault
      - https://linuxsoft.cern.ch/centos-vault
    suite:
      - {value: 7.9.2009/os/x86_64, when: {arch: x86_64}}
      - {value: 7.9.2009/updates/x86_64, when: {arch: x86_64}}
      - {value: 7.9.2009/extras/x86_64, when: {arch: x86_64}}
      - {value: altarch/7.9.2009/os/aarch64, when: {arch: aarch64}}
      - {value: altarch/7.9.2009/updates/aarch64, when: {arch: aarch64}}
      - {value: altarch/7.9.2009/extras/aarch64, when: {arch: aarch64}}
    # The aarch64 repositories hold packages signed with either key.
    key:
      - centos-7.asc
      - {value: centos-7-aarch64.asc, when: {arch: aarch64}}
    frozen: true
  - name: centos-vault
    optional: [scl, toolset]
    url: *vault
    suite:
      - {value: 7.9.2009/sclo/x86_64/rh, when: {arch: x86_64}}
      - {value: 7.9.2009/sclo/x86_64/sclo, when: {arch: x86_64}}
      - {value: altarch/7.9.2009/sclo/aarch64/rh, when: {arch: aarch64}}
    key:
      - centos-sclo.asc
      - centos-7.asc
      - {value: centos-7-aarch64.asc, when: {arch: aarch64}}
    frozen: true
  - name: epel
    optional: epel
    url: https://archives.fedoraproject.org/pub/archive/epel
    suite: 7/$(arch)
    key: epel-7.asc
    frozen: true
