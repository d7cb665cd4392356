def test_it_is_set_up_for_partitions(host):
    lines = host.file("/usr/share/nvidia/nvswitch/fabricmanager.cfg").content_string.splitlines()
    assert {"FABRIC_MODE=1", "FABRIC_MODE_RESTART=0", "UNIX_SOCKET_PATH="} <= set(lines)
    assert "FM_CMD_UNIX_SOCKET_PATH=/run/nvidia-fabricmanager/socket" in lines
    assert host.service("nvidia-fabricmanager").is_enabled


def test_it_runs_at_the_drivers_version_and_listens(host, dnf):
    assert host.service("nvidia-fabricmanager").is_running
    package = "nvidia-fabricmanager" if dnf else "nvidia-fabricmanager-580"
    assert host.package(package).version.startswith("580.178.04")
    assert host.file("/run/nvidia-fabricmanager/socket").exists
    assert host.file("/etc/tmpfiles.d/provisioner-fabric.conf").contains("d /run/nvidia-fabric")
