def test_the_daemon_keeps_its_options_and_every_gpu_is_persistent(host, dnf):
    assert host.run("systemctl is-active nvidia-persistenced").succeeded
    command = host.check_output("systemctl show -p ExecStart nvidia-persistenced")
    own = "--verbose" if dnf else "--user nvidia-persistenced --verbose"
    assert f"nvidia-persistenced {own} --persistence-mode" in command
    modes = host.check_output("nvidia-smi --query-gpu=persistence_mode --format=csv,noheader")
    assert modes.split() == ["Enabled"] * 4
