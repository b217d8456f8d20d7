version: 1
extends: system.yaml
base: debian:12
arch: x86_64
packages: [apparmor, apt, linux-image-amd64, sudo]
