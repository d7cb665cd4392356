"""Each way of checking the same nodes: as many at once, with the same key, on new connections."""

import json
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor
from importlib.util import find_spec
from pathlib import Path

from benchmarks.timing import BIN, PROVISIONER, Cost, measure
from provisioner.engine.variables import ssh_options
from provisioner.inventory.load import load
from provisioner.remote import bundle
from provisioner.remote.probe import collect

HERE, FORKS = Path(__file__).parent, 20


class Contenders:
    def __init__(self, inventory: Path, count: int) -> None:
        self.inventory, self.folder = inventory, inventory.parent
        self.nodes = list(load(inventory).nodes.values())[:count]
        self.ssh = self.nodes[0].ssh

    def ours(self, *argv: str | Path, memory: bool = False) -> Cost:
        limit = ",".join(node.name for node in self.nodes)
        state = str(self.folder / "state")
        own = ("-i", self.inventory, "--limit", limit, f"--forks={FORKS}")
        return measure(PROVISIONER, *argv, *own, memory=memory, XDG_STATE_HOME=state)

    def floor(self) -> Cost:
        script = bundle.script(collect, {"components": bundle.probing_components()})
        remote = f"sudo sh -c {json.dumps(bundle.COMMAND).replace('$', chr(92) + '$')}"

        def probe(address: str | None) -> None:
            argv = ["ssh", *ssh_options(self.ssh), f"{self.ssh.user}@{address}", remote]
            assert bundle.reply(subprocess.check_output(argv, input=script, text=True))

        start = time.monotonic()
        with ThreadPoolExecutor(FORKS) as pool:
            list(pool.map(probe, [node.address for node in self.nodes]))
        return Cost(time.monotonic() - start, 0)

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
