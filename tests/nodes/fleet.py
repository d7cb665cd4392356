"""A running lab, and the real command pointed at it."""

import json
import os
import shlex
import subprocess
import sys
import time
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path

import pytest
import yaml

from lab import nodes
from lab.host import podman, unmet_need
from lab.kubernetes.programs import search_path
from provisioner.components.facts import parse
from provisioner.engine.calls import Probe
from provisioner.inventory.load import load
from provisioner.plan.plan import assess
from provisioner.remote import bundle, probe
from tests import preloaded
from tests.beds import missing
from tests.nodes.listing import LIST_FILES
from tests.nodes.shell import Shell

PROVISIONER = [sys.executable, "-m", "provisioner"]
EVERYTHING = ("--yes", "--allow", "reboot")
CONFIG = "/etc/containerd/config.toml"
QUICK_ANSIBLE = Path(__file__).with_name("quick_ansible")


@dataclass
class Result:
    code: int
    out: str
    err: str

    def node(self, name="gpu01"):
        return json.loads(self.out)["nodes"][name]

    def ids(self, name="gpu01"):
        return [f["id"] for f in self.node(name)["findings"] if f["severity"] == "error"]

    def finding(self, id, name="gpu01"):
        return next(f for f in self.node(name)["findings"] if f["id"] == id)

    def done(self, name="gpu01"):
        return [change["summary"] for change in self.node(name)["changes"]]


def _merged(base, over):
    sections = [k for k in over if isinstance(base.get(k), dict) and k != "activation_key"]
    return {**base, **over, **{key: _merged(base[key], over[key]) for key in sections}}


class Fleet:
    def __init__(self, lab):
        self.lab, self.folder = lab, lab.folder
        self.inventory = lab.folder / "inventory.yaml"
        self._original = yaml.safe_load(self.inventory.read_text())
        self._shells = {}

    def configure(self, nodes=None, rollout=None, cluster=None, drift=None, **defaults):
        """Replace any earlier settings with these, on top of the lab's own inventory."""
        over = {"defaults": defaults, "nodes": nodes or {}, "rollout": rollout or {}}
        over |= {"drift": drift} if drift else {}
        over |= {"cluster": cluster} if cluster else {}
        self.inventory.write_text(yaml.safe_dump(_merged(self._original, over)))

    def edit(self, change):
        inventory = yaml.safe_load(self.inventory.read_text())
        change(inventory)
        self.inventory.write_text(yaml.safe_dump(inventory))

    def start(self, *argv, command=PROVISIONER, env=None, **options):
        return subprocess.Popen(
            [*command, *argv, "-i", self.inventory],
            **{"stdin": subprocess.DEVNULL, **options},
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            text=True,
            cwd=self.folder,
            env=self._environment(env),
        )

    def _environment(self, env):
        own = {"XDG_STATE_HOME": str(self.folder / "state"), "PATH": search_path()}
        return {**os.environ, **own, **(env or {})}

    def run(self, *argv, expect, env=None, **options):
        """With any of the further options of `start`, the command is started afresh."""
        if options:
            return finish(self.start(*argv, env=env, **options), expect)
        argv = [*argv, "-i", self.inventory]
        return judged(preloaded.run(argv, self.folder, self._environment(env)), expect)

    def with_typed_password(self, password, *argv, expect):
        """Runs the command with -K. It has no terminal, so it reads the answer from its input."""
        process = self.start(*argv, "-K", stdin=subprocess.PIPE, start_new_session=True)
        out, err = process.communicate(f"{password}\n", timeout=preloaded.TIME_LIMIT)
        assert process.returncode == expect and "Traceback" not in err, out + err
        return Result(process.returncode, out, err)

    def check(self, expect, *argv, **options):
        return self.run("check", "--json", *argv, expect=expect, **options)

    def apply(self, expect=0, *argv, allow="reboot", **options):
        return self.run(
            "apply", "--json", "--yes", "--allow", allow, *argv, expect=expect, **options
        )

    def assert_converged(self):
        """The verdict of `check`. Where it is plain, it is reached without starting Ansible."""
        node = load(self.inventory).nodes["gpu01"]
        facts = parse(self.probe(**Probe.of(node).options))
        plan = assess(node, facts)
        has_errors = any(finding.severity == "error" for finding in plan.findings)
        if has_errors or plan.questions or facts.host.lock:
            self.check(0)

    def ansible_environment(self):
        """For ansible-playbook. A lab has its own sockets, since later ones reuse addresses."""
        return {
            "ANSIBLE_SSH_ARGS": "-o ControlMaster=auto -o ControlPersist=10s",
            "ANSIBLE_SSH_CONTROL_PATH": f"%(directory)s/{self.lab.network}-%%h",
            "ANSIBLE_CONFIG": str(QUICK_ANSIBLE / "ansible.cfg"),
            "PYTHONPATH": str(QUICK_ANSIBLE),
        }

    def playbook(self, folder, *argv, env=None, python=sys.executable):
        files = [self.folder / folder / name for name in ("inventory.json", "playbook.yml")]
        done = subprocess.run(
            [Path(python).with_name("ansible-playbook"), "-i", *files, *argv],
            env={**os.environ, **self.ansible_environment(), **(env or {})},
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            cwd="/",
        )
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    def sh(self, script, node="gpu01", stdin="", check=True):
        if isinstance(self.lab, nodes.Lab):
            shell = self._shells.setdefault(node, Shell(self.lab.command(node, "sh")))
            done = shell.run(script, stdin)
        else:
            # An open connection to a virtual machine would hang when that is reset.
            command = self.lab.command(node, "sh", "-ec", script)
            done = subprocess.run(command, input=stdin, capture_output=True, text=True)
        assert not (check and done.returncode), done.stdout + done.stderr
        return done.stdout.strip()

    def close_shells(self):
        for shell in self._shells.values():
            shell.close()

    def write(self, path, text, node="gpu01"):
        self.sh(f'mkdir -p "$(dirname {path})"; cat > {path}', node, text)

    def copy(self, source, target, node="gpu01"):
        podman("cp", source, f"{self.lab.container(node)}:{target}")

    def probe(self, python=None, **options):
        components = bundle.probing_components()
        return self.call(probe.collect, python, components=components, options=options)["probe"]

    def call(self, function, python=None, node="gpu01", **arguments):
        script = bundle.script(function, arguments)
        return bundle.reply(
            self.sh(f"{python} -I -S -B -" if python else bundle.COMMAND, node, script)
        )

    def boot_id(self, node="gpu01"):
        return self.sh("cat /proc/sys/kernel/random/boot_id", node, check=False)

    def reboot(self, node="gpu01"):
        before = self.boot_id(node)
        self.sh("systemctl reboot", node, check=False)
        until(lambda: self.boot_id(node) not in ("", before))
        self.lab.await_boot(node)

    def unload_driver(self, node="gpu01"):
        """The cheapest way to have a converged node need a reboot."""
        self.sh("rm -r /sys/module/nvidia /proc/driver/nvidia", node)

    def fault(self, *argv, node="gpu01"):
        """Takes the arguments of `python -m lab fault DIR NODE`."""
        self.sh(shlex.join([nodes.INJECT_A_FAULT, *argv]), node)

    def klog(self, line, node="gpu01"):
        self.sh(shlex.join([nodes.LOG_A_LINE, line]), node)

    def install_dcgmi(self, node="gpu01"):
        self.sh("ln -s /opt/lab/dcgmi.py /usr/bin/dcgmi", node)

    def pid(self, unit, node="gpu01"):
        return self.sh(f"systemctl show --value -p MainPID {unit}", node)

    def holds(self):
        return set(self.sh("apt-mark showhold").split())

    def smi(self, field, node="gpu01"):
        return self.sh(f"nvidia-smi --query-gpu={field} --format=csv,noheader", node).splitlines()

    def files(self, node="gpu01"):
        return set(self.sh(LIST_FILES, node).splitlines())

    def logs(self):
        return sorted(
            Path(self.folder, "state/provisioner/logs").glob("*.log"), key=os.path.getmtime
        )


def slow(*values):
    return pytest.param(*values, marks=pytest.mark.slow)


def finish(process, expect):
    out, err = process.communicate(timeout=preloaded.TIME_LIMIT)
    return judged(subprocess.CompletedProcess(process.args, process.returncode, out, err), expect)


def judged(done, expect):
    out, err = done.stdout, done.stderr
    assert done.returncode == expect, f"{out}\n{err}"
    assert "Traceback" not in err and "Warning:" not in err, err
    return Result(done.returncode, out, err)


def until(condition, seconds=300):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "timed out"
        time.sleep(0.2)


@contextmanager
def booted(folder, os_name="ubuntu-24.04", **options):
    if need := unmet_need():
        missing(need)
    with ExitStack() as stack:
        stack.callback(nodes.down, folder)
        fleet = Fleet(nodes.up(folder, os_name, **options))
        stack.callback(fleet.close_shells)
        yield fleet
