version: 1
extends: tests.yaml
base: debian:12
arch: x86_64
packages: [apparmor, linux-image-amd64]
