def test_the_spec_names_the_driver(host):
    assert host.file("/var/run/cdi/nvidia.yaml").contains("libnvidia-ml.so.580.178.04")


def test_dcgm_is_off_now_and_at_the_next_boot(host):
    assert not host.service("nvidia-dcgm").is_running
    assert not host.service("nvidia-dcgm").is_enabled
