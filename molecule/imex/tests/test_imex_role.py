def test_the_daemon_runs_with_the_nodes_address_and_starts_at_boot(host):
    [address] = host.file("/etc/nvidia-imex/nodes_config.cfg").content_string.split()
    assert address in host.file("/etc/hosts").content_string.split()
    assert f"* {address} *" in host.check_output("nvidia-imex-ctl -N")
    assert host.check_output("systemctl is-enabled nvidia-imex") == "enabled"


def test_it_has_the_drivers_version_and_there_is_no_fabric_manager(host):
    driver = host.file("/sys/module/nvidia/version").content_string.strip()
    assert f"Version: {driver}" in host.check_output("nvidia-imex-ctl -N")
    assert not host.exists("nv-fabricmanager")
