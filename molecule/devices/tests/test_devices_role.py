def test_nvidia_uvm_is_loaded_and_everyone_may_open_its_nodes(host):
    assert host.file("/sys/module/nvidia_uvm").is_directory
    for path in ("/dev/nvidia-uvm", "/dev/nvidia-uvm-tools"):
        assert host.file(path).mode == 0o666


def test_the_next_boot_does_the_same(host):
    assert host.service("provisioner-nvidia-devices").is_enabled
    assert host.run("systemd-analyze verify provisioner-nvidia-devices.service").rc == 0
