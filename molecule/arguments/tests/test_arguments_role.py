def test_the_next_boot_has_the_arguments(host, dnf):
    entries = host.check_output("grubby --info=ALL" if dnf else "cat /boot/grub/grub.cfg")
    assert "hugepages=4 intel_iommu=on iommu=pt" in entries
