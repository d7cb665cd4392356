"""Each role's Molecule scenario: check mode, converge, idempotence and testinfra."""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest

from lab.host import run, unmet_need
from provisioner.collection.variables import ROLES
from provisioner.engine.fork_server import ForkServer
from provisioner.engine.playbooks import COLLECTIONS
from tests.beds import ROOT, missing
from tests.nodes.fleet import QUICK_ANSIBLE, until

BIN = Path(sys.executable).parent
# Each of these first runs shared/driver.yml on the usual node, so they boot from an image of that.
START_WITH_A_DRIVER = ("dcgm", "health", "mig", "passthrough", "persistence", "pins", "tuning")
# A scenario has seven plays, and Molecule asks for Ansible's version before each. This takes the
# place of ansible-playbook, so that Ansible is loaded once, with the settings of the first play.
# test_plain_ansible.py runs the roles under the real program.
FORKED_PLAYBOOK = """\
#!/bin/sh
here=$(dirname "$0")
[ "$*" != --version ] || exec cat "$here/version"
if [ ! -e "$here/environment" ]; then
    env -0 > "$here/partial" && mv "$here/partial" "$here/environment"
    until [ -e "$here/serving" ] || [ ! -d "$here" ]; do sleep 0.1; done
fi
exec "{python}" -P -m provisioner.engine.launch "{address}" "$@"
"""


@pytest.fixture(scope="session")
def ansible_version():
    return run(BIN / "ansible-playbook", "--version")


@pytest.fixture
def server(ansible_version):
    """A fork server that has yet to start. Its folder has an ansible-playbook that uses it."""
    # pytest's own folders are too long for a socket's path.
    with tempfile.TemporaryDirectory(dir="/tmp") as folder:
        server = ForkServer(Path(folder), plugins=("plan",))
        program = Path(folder, "ansible-playbook")
        program.write_text(FORKED_PLAYBOOK.format(python=sys.executable, address=server.address))
        program.chmod(0o755)
        Path(folder, "version").write_text(ansible_version)
        yield server
        server.stop()


def install_the_driver(fleet):
    hosts, play = fleet.folder / "ansible-hosts.yaml", ROOT / "molecule/shared/driver.yml"
    env = fleet.ansible_environment() | {"ANSIBLE_PIPELINING": "true", "PYTHONPATH": python_path()}
    run(BIN / "ansible-playbook", "-i", hosts, play, env=env)


def python_path():
    paths = [QUICK_ANSIBLE, COLLECTIONS, os.environ.get("PYTHONPATH")]
    return ":".join(str(path) for path in paths if path)


def serve_the_plays(server, molecule):
    folder = server.address.parent
    until(lambda: (folder / "environment").exists() or molecule.poll() is not None)
    if molecule.poll() is None:
        entries = (folder / "environment").read_text().rstrip("\0").split("\0")
        server.ensure_running(dict(entry.split("=", 1) for entry in entries))
        (folder / "serving").touch()


@pytest.mark.parametrize("role", ROLES)
def test_scenario(role, tmp_path, server, snapshots):
    if need := unmet_need():
        missing(need)
    folder = server.address.parent
    env = {name: value for name, value in os.environ.items() if not name.startswith("PYTEST_")}
    env["PATH"] = f"{folder}:{BIN}:{env['PATH']}"
    env["PYTHONPATH"] = python_path()
    if role in START_WITH_A_DRIVER and not env.keys() & {"LAB_OS", "LAB_IMAGE"}:
        env["LAB_SNAPSHOT"] = snapshots.of("ubuntu-24.04", "a100-pcie", install_the_driver)
    env["MOLECULE_EPHEMERAL_DIRECTORY"] = str(tmp_path)
    env["ANSIBLE_LOCAL_TEMP"] = str(folder / "tmp")
    with (
        (folder / "output").open("w") as output,
        subprocess.Popen(
            ["molecule", "test", "--scenario-name", role],
            cwd=ROOT,
            env=env,
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=subprocess.STDOUT,
        ) as molecule,
    ):
        try:
            serve_the_plays(server, molecule)
        except BaseException:
            molecule.kill()
            raise
    printed = (folder / "output").read_text()
    assert molecule.returncode == 0, printed[-6000:]
    assert " passed" in printed
    assert server.is_running, "the fork server has failed, so each play loaded Ansible for itself"
