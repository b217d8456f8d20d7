version: 1
extends: system.yaml
base: debian:12
arch: x86_64
# apt installs nothing while the kernel's dependency on an initramfs tool is unmet.
packages: [apparmor, apt, linux-image-amd64, sudo, tiny-initramfs]
