def test_nouveau_is_blacklisted_on_disk_and_in_the_initramfs(host, dnf):
    assert "blacklist nouveau" in host.check_output("modprobe --showconfig")
    listing = "lsinitrd /boot/initramfs-*" if dnf else "lsinitramfs /boot/initrd.img-*"
    assert "provisioner-nouveau.conf" in host.check_output(listing)
