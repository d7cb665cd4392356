import tomllib


def test_the_stack_is_installed_and_held(host, dnf, holds, driver_package):
    query = "rpm -q %s" if dnf else "dpkg-query -W %s"
    for name, version in ((driver_package, "580.178.04-"), ("nvidia-container-toolkit", "1.20.1-")):
        assert version in host.check_output(query, name)
        assert name in holds


def test_the_packages_are_whole_and_the_module_exists(host, dnf, next_module):
    assert host.check_output("dnf -q check dependencies" if dnf else "dpkg --audit") == ""
    assert next_module == "580.178.04"


def test_every_gpu_answers_in_persistence_mode(host):
    modes = host.check_output("nvidia-smi --query-gpu=persistence_mode --format=csv,noheader")
    assert modes.split() == ["Enabled"] * 4


def test_containerd_has_the_nvidia_handler(host):
    plugins = tomllib.loads(host.check_output("containerd config dump"))["plugins"]
    assert "nvidia" in plugins["io.containerd.grpc.v1.cri"]["containerd"]["runtimes"]
