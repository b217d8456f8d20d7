# What the tests of the sandbox need. The check writes build.yaml, from scripts/packages/build.txt.
version: 1
extends: [system.yaml, build.yaml]
packages: [bats, curl, jq, libcmocka-dev, procps, python3, strace, xz-utils, zstd]
