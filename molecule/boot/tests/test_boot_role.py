import pytest


@pytest.mark.parametrize("rival", ["nouveau", "nova_core"])
def test_modprobe_keeps_the_rival_out(host, rival):
    assert f"blacklist {rival}" in host.check_output("modprobe --showconfig").splitlines()


def test_the_blacklist_is_roots_alone_to_change(host):
    blacklist = host.file("/etc/modprobe.d/provisioner-nouveau.conf")
    assert (blacklist.user, blacklist.mode) == ("root", 0o644)


def test_the_initramfs_has_the_blacklist(host, dnf):
    listing = "lsinitrd /boot/initramfs-*" if dnf else "lsinitramfs /boot/initrd.img-*"
    assert "provisioner-nouveau.conf" in host.check_output(listing)


def test_the_node_was_not_rebooted_and_got_no_driver(host):
    assert host.file("/sys/module/nouveau").exists
    assert not host.exists("nvidia-smi")
