def test_it_is_set_up_for_partitions(host):
    lines = host.file("/usr/share/nvidia/nvswitch/fabricmanager.cfg").content_string.splitlines()
    assert {"FABRIC_MODE=1", "FABRIC_MODE_RESTART=0", "UNIX_SOCKET_PATH="} <= set(lines)
    assert "FM_CMD_UNIX_SOCKET_PATH=/run/nvidia-fabricmanager/socket" in lines
    assert host.service("nvidia-fabricmanager").is_enabled
