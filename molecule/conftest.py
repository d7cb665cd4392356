import json
import os
from pathlib import Path

import pytest
from testinfra.backend.base import BaseBackend
from testinfra.host import Host

from tests.nodes.shell import Shell


class OpenShell(BaseBackend):
    """testinfra's own backend runs `podman exec` for each command, which costs far more."""

    NAME = "open-shell"

    def __init__(self, container):
        super().__init__(container)
        self.shell = Shell(["podman", "exec", "--interactive", container, "sh"])

    def run(self, command, *args, **options):
        command = self.get_command(command, *args)
        # The shell would otherwise stop at the first failure.
        done = self.shell.run(f"set +e; {command}", stdin="")
        # The shell ends each stream with a line break of its own.
        out, err = (text.removesuffix("\n") for text in (done.stdout, done.stderr))
        return self.result(done.returncode, self.encode(command), out, err)


@pytest.fixture
def lab_folder():
    return Path(os.environ["MOLECULE_EPHEMERAL_DIRECTORY"], "lab")


@pytest.fixture
def host(lab_folder):
    """The node, entered through podman, so that verifying shares nothing with the product."""
    lab = json.loads((lab_folder / "lab.json").read_text())
    backend = OpenShell(f"{lab['network']}-gpu01")
    host = Host(backend)
    backend.set_host(host)
    yield host
    backend.shell.close()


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
