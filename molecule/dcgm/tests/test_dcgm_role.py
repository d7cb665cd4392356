def test_both_services_answer_and_start_at_boot(host):
    assert "4 GPUs found" in host.check_output("dcgmi discovery -l")
    metrics = host.check_output(
        "bash -c %s",
        r"exec 3<>/dev/tcp/127.0.0.1/9400; printf 'GET /metrics HTTP/1.0\r\n\r\n' >&3; cat <&3",
    )
    assert 'gpu="3"' in metrics
    states = host.check_output("systemctl is-enabled nvidia-dcgm nvidia-dcgm-exporter")
    assert states.split() == ["enabled", "enabled"]


def test_it_has_the_variant_of_the_installed_driver_alone(host, dnf):
    names = host.check_output("rpm -qa" if dnf else "dpkg-query -W")
    assert "datacenter-gpu-manager-4-cuda13" in names
    assert "datacenter-gpu-manager-4-cuda12" not in names
