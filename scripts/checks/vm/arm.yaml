version: 1
extends: tests.yaml
base: debian:13
arch: aarch64
packages: [linux-image-arm64, linux-image-arm64-16k]
