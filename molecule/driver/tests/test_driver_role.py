def test_the_node_is_back_with_the_driver_in_place_of_nouveau(host):
    assert not host.file("/sys/module/nouveau").exists
    assert len(host.check_output("nvidia-smi -L").splitlines()) == 4


def test_the_module_is_built(host, next_module):
    assert next_module == "580.178.04"
    assert "/dkms/" in host.check_output("find /lib/modules/ -name nvidia.ko")


def test_nvidia_uvm_is_loaded_and_everyone_may_open_its_nodes(host):
    assert host.file("/sys/module/nvidia_uvm").is_directory
    for path in ("/dev/nvidia-uvm", "/dev/nvidia-uvm-tools"):
        assert host.file(path).mode == 0o666


def test_the_next_boot_does_the_same(host):
    assert host.service("provisioner-nvidia-devices").is_enabled
    assert host.run("systemd-analyze verify provisioner-nvidia-devices.service").rc == 0


def test_the_other_components_are_left_to_their_own_roles(host):
    assert not host.exists("nvidia-ctk")
    assert not host.file("/etc/containerd/config.toml").contains("nvidia")
    assert not host.file("/etc/systemd/system/nvidia-persistenced.service.d").exists
