def test_the_daemon_keeps_its_options_and_every_gpu_is_persistent(host):
    assert host.service("nvidia-persistenced").is_running
    command = host.check_output("systemctl show -p ExecStart nvidia-persistenced")
    assert "--user nvidia-persistenced --verbose --persistence-mode" in command
    modes = host.check_output("nvidia-smi --query-gpu=persistence_mode --format=csv,noheader")
    assert modes.split() == ["Enabled"] * 4
