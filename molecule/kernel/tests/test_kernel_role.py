def test_nouveau_is_blacklisted_on_disk_and_in_the_initramfs(host):
    assert "blacklist nouveau" in host.check_output("modprobe --showconfig")
    assert "provisioner-nouveau.conf" in host.check_output("lsinitramfs /boot/initrd.img-*")
