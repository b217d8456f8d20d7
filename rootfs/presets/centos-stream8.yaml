name: centos:stream8
aliases: [centos-stream:8]
ecosystem: rpm
glibc: 2.28
glibcxx: 3.4.25
python: 3.6
merged-usr: true
packages: [bash, centos-stream-release, coreutils, rpm]
options: {toolset: gcc-toolset}
repositories:
  - name: centos-vault
    url: &vault https://vault.centos.org
    suite: [centos/8-stream/BaseOS/$(arch)/os, centos/8-stream/AppStream/$(arch)/os]
    key: centos-stream.asc
    frozen: true
  - name: centos-vault
    optional: [powertools, crb]
    url: *vault
    suite: centos/8-stream/PowerTools/$(arch)/os
    key: centos-stream.asc
    frozen: true
  - name: epel
    optional: epel
    url: https://dl.fedoraproject.org/pub/epel
    suite: 8/Everything/$(arch)
    key: epel-8.asc
