import re

LAYOUT = ["2g.20gb", "2g.20gb", "3g.40gb"]


def profiles(host):
    return sorted(re.findall(r"MIG (\S+)", host.check_output("nvidia-smi -L")))


def test_only_the_first_gpu_is_partitioned(host):
    modes = host.check_output("nvidia-smi --query-gpu=mig.mode.current --format=csv,noheader")
    assert (modes.split(), profiles(host)) == (["Enabled", *["Disabled"] * 3], LAYOUT)


def test_an_enabled_unit_makes_the_mode_and_the_instances_again(host):
    host.check_output("nvidia-smi mig -dci && nvidia-smi mig -dgi && nvidia-smi -i 0 -mig 0")
    assert host.run("systemctl is-enabled provisioner-gpu-mig").succeeded
    host.check_output("systemctl start provisioner-gpu-mig")
    assert profiles(host) == LAYOUT
