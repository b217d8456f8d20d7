# Boots a folder as a machine's disk.

# Just enough to mount the disk. Usage: machine_initramfs ROOT KERNEL_VERSION
machine_initramfs() {
    local folder=$1.initramfs module
    rm -rf "$folder" && mkdir -p "$folder"/{dev,root}
    cp "$1/usr/bin/busybox" "$folder/"
    {
        printf '#!/busybox sh\n/busybox mount -t devtmpfs none /dev\n'
        for module in $(modprobe --dirname "$1" --set-version "$2" --show-depends --all \
            virtio_pci virtio_blk crc32c_generic ext4 | awk '$1 == "insmod" && !seen[$2]++ { print $2 }'); do
            xzcat --force "$module" >"$folder/${module##*/}.plain"
            echo "/busybox insmod /${module##*/}.plain"
        done
        printf '/busybox mount -t ext4 /dev/vda /root\nexec /busybox switch_root /root /sbin/init\n'
    } | install /dev/stdin "$folder/init"
    (cd "$folder" && find . | cpio --quiet -o -H newc)
}

# Prints the console, until the command has ended. Usage: machine_boot ROOT KERNEL_PATTERN COMMAND
machine_boot() {
    local root=$1 kernel qemu=(qemu-system-x86_64 -cpu Nehalem) console=ttyS0
    kernel=$(find "$root/boot" -name "vmlinuz-$2")
    [[ $2 != *arm64* ]] || qemu=(qemu-system-aarch64 -M virt -cpu neoverse-n1) console=ttyAMA0

    machine_initramfs "$root" "${kernel##*/vmlinuz-}" >"$root.cpio"
    echo guest >"$root/etc/hostname"
    echo '127.0.0.1 localhost guest' >"$root/etc/hosts"
    rm -f "$root.disk" && mkfs.ext4 -q -d "$root" "$root.disk" 12G >/dev/null
    "${qemu[@]}" -accel tcg -smp "${VM_CPUS:-2}" -m 4096 -nic none -no-reboot -display none \
        -monitor none -serial stdio -kernel "$kernel" -initrd "$root.cpio" \
        -drive "file=$root.disk,format=raw,if=virtio,cache=unsafe" \
        -append "console=$console quiet loglevel=3 panic=-1 systemd.run=\"$3\" systemd.run_failure_action=poweroff-immediate systemd.run_success_action=poweroff-immediate" \
        </dev/null
}
