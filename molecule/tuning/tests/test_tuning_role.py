QUERY = "nvidia-smi --query-gpu=power.limit,compute_mode --format=csv,noheader"


def test_every_gpu_has_the_settings(host):
    assert host.check_output(QUERY).splitlines() == ["250.00 W, Exclusive_Process"] * 4


def test_an_enabled_unit_sets_them_again(host):
    host.check_output("nvidia-smi -pl 300")
    assert host.run("systemctl is-enabled provisioner-gpu-tuning").succeeded
    host.check_output("systemctl start provisioner-gpu-tuning")
    assert host.check_output(QUERY).splitlines() == ["250.00 W, Exclusive_Process"] * 4
