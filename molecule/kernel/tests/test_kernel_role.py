ARGUMENTS = "hugepages=4 intel_iommu=on iommu=pt"


def test_the_next_boot_has_the_arguments(host, dnf):
    assert ARGUMENTS in host.check_output("grubby --info=ALL" if dnf else "cat /boot/grub/grub.cfg")


def test_this_boot_has_them_too_and_so_has_iommu_groups(host):
    assert ARGUMENTS in host.file("/proc/cmdline").content_string
    assert host.file("/sys/kernel/iommu_groups").listdir()
