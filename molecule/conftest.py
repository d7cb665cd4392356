import json
import os
from pathlib import Path

import pytest
import testinfra


@pytest.fixture
def lab_folder():
    return Path(os.environ["MOLECULE_EPHEMERAL_DIRECTORY"], "lab")


@pytest.fixture
def host(lab_folder):
    """The node, entered through podman, so that verifying shares nothing with the product."""
    lab = json.loads((lab_folder / "lab.json").read_text())
    return testinfra.get_host(f"podman://{lab['network']}-gpu01")


@pytest.fixture
def dnf(host):
    return host.exists("dnf")


@pytest.fixture
def holds(host, dnf):
    """The held packages, as the package manager itself lists them."""
    return host.check_output("dnf -q versionlock list" if dnf else "apt-mark showhold")


@pytest.fixture
def driver_package(dnf):
    return "nvidia-driver-cuda" if dnf else "nvidia-utils-580-server"


@pytest.fixture
def next_module(host):
    """The version of the module for the newest kernel."""
    kernel = host.check_output("ls -v /boot/vmlinuz-*").split("vmlinuz-")[-1]
    return host.check_output("modinfo -k %s -F version nvidia", kernel)
