"""Each way of checking the same nodes: as many at once, with the same key, on new connections."""

import sys
import time
from importlib.util import find_spec
from pathlib import Path

from benchmarks.timing import BIN, Cost, measure
from provisioner.engine.variables import ssh_options
from provisioner.inventory.load import load

HERE, FORKS = Path(__file__).parent, 20


class Contenders:
    def __init__(self, inventory: Path, count: int) -> None:
        self.inventory, self.folder = inventory, inventory.parent
        self.nodes = list(load(inventory).nodes.values())[:count]
        self.ssh = self.nodes[0].ssh

    def ours(self, *argv: str | Path, memory: bool = False, tree: Path = HERE.parent) -> Cost:
        """`tree` is the checkout whose code runs."""
        limit = ",".join(node.name for node in self.nodes)
        own = ("-i", self.inventory, "--limit", limit, f"--forks={FORKS}")
        command = (sys.executable, "-P", "-m", "provisioner", *argv, *own)
        state = str(self.folder / "state")
        return measure(*command, memory=memory, XDG_STATE_HOME=state, PYTHONPATH=str(tree))

    def bare_login(self) -> Cost:
        """The least that any tool can do which runs Python on each node over OpenSSH."""
        addresses = self.folder / "addresses"
        addresses.write_text("".join(f"{node.address}\n" for node in self.nodes))
        login = ("ssh", *ssh_options(self.ssh), f"{self.ssh.user}@{{}}", "python3 -c pass")
        return measure("xargs", f"--arg-file={addresses}", f"--max-procs={FORKS}", "-I{}", *login)

    def playbook(self, *argv: str, mitogen: bool = False) -> Cost:
        settings = {
            "ANSIBLE_PIPELINING": "1",
            "ANSIBLE_PYTHON_INTERPRETER": "/usr/bin/python3",
            "ANSIBLE_SSH_CONTROL_PATH_DIR": f"{self.folder}/{time.monotonic_ns() % 10**6}",
            "ANSIBLE_TIMEOUT": "120",
        }
        if mitogen and (spec := find_spec("ansible_mitogen")) and spec.origin:
            settings["ANSIBLE_STRATEGY_PLUGINS"] = f"{Path(spec.origin).parent}/plugins/strategy"
            settings["ANSIBLE_STRATEGY"] = "mitogen_linear"
        hosts = "".join(f"{node.address}," for node in self.nodes)
        own = ("-i", hosts, f"--forks={FORKS}", f"--user={self.ssh.user}")
        options = "--ssh-common-args=" + " ".join(ssh_options(self.ssh))
        arguments = (*own, options, *argv, str(HERE / "checks.yml"))
        return measure(BIN / "ansible-playbook", *arguments, memory=False, **settings)

    def pyinfra(self) -> Cost:
        own = {"ssh_user": self.ssh.user, "ssh_key": self.ssh.key_file, "_sudo": True}
        own["ssh_known_hosts_file"] = self.ssh.known_hosts_file
        hosts = self.folder / "hosts.py"
        hosts.write_text(f"nodes = {[(node.address, own) for node in self.nodes]!r}\n")
        options = ("--dry", f"--parallel={FORKS}")
        return measure(BIN / "pyinfra", *options, hosts, HERE / "pyinfra_checks.py")
