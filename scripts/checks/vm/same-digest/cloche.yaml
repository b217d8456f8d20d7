# Built on the host and in each machine: install scripts, triggers, owners and Python's bytecode.
version: 1
base: debian:12
arch: [aarch64, x86_64]
packages: [cron, python3-minimal]
setup: [install -o 7 -g 8 -m 2750 /usr/bin/true /owned]
steps:
  - {name: hog, run: tail /dev/zero, memory: 64M}
