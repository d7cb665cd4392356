UNIT = "provisioner-nvidia-peermem.service"


def test_the_module_is_built_against_ofed_and_loaded(host):
    assert "ib_core" in host.check_output("modinfo -k $(ls /lib/modules) -F depends nvidia-peermem")
    assert host.file("/sys/module/nvidia_peermem").is_directory


def test_the_next_boot_loads_it_after_openibd(host):
    assert host.service(UNIT).is_enabled
    assert host.run("systemd-analyze verify %s", UNIT).rc == 0
    assert "openibd.service" in host.check_output("systemctl show -p After %s", UNIT)


def test_what_the_role_driver_was_given_is_left_alone(host):
    assert host.file("/proc/driver/nvidia/params").contains("RmProfilingAdminOnly: 0")
    assert host.file("/etc/modprobe.d/zz-provisioner-nvidia.conf").exists
    assert host.package("libnvidia-gl-580-server").is_installed
