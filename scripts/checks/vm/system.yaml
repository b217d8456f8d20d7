# What each machine needs to boot. The check makes its own initramfs.
version: 1
packages: [busybox-static, dbus-user-session, kmod, systemd-sysv]
assume-installed: [initramfs-tools, linux-initramfs-tool]
