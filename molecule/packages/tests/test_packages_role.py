import pytest


@pytest.mark.parametrize(
    ("name", "version"),
    [("nvidia-utils-580-server", "580.178.04-"), ("nvidia-container-toolkit", "1.20.1-")],
)
def test_the_stack_is_installed_and_held(host, name, version):
    assert host.package(name).version.startswith(version)
    assert name in host.check_output("apt-mark showhold").split()


def test_dpkg_is_whole_and_the_module_exists(host):
    assert host.check_output("dpkg --audit") == ""
    assert host.check_output("modinfo -k 6.8.0-90-generic -F version nvidia") == "580.178.04"
