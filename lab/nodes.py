"""Start, enter and remove the nodes of one lab folder."""

import hashlib
import json
import secrets
import shutil
import subprocess
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from lab import ansible_hosts, images, network
from lab.host import CACHE, LIMITS, LabError, keygen, podman, unmet_need
from lab.signing import public_key
from lab.slurm import cluster
from lab.systems import HARDWARE, SYSTEMS, System, driver_for
from lab.vm import machine
from lab.vm.machine import Vm

STATE = "lab.json"
WRITTEN = (
    "ansible-hosts.yaml",
    "inventory.yaml",
    "known_hosts",
    "id_ed25519",
    "id_ed25519.pub",
    "vendor.asc",
    "activation_key",
    machine.FOLDER,
)
ORGANISATION, ACTIVATION_KEY = "1234", "lab-activation-key"
# Programs on a node.
LOG_A_LINE, INJECT_A_FAULT = "/opt/lab/kernel_log.py", "/opt/lab/inject_fault.py"


@dataclass(frozen=True)
class Lab:
    folder: Path
    network: str
    addresses: dict[str, str]

    @classmethod
    def open(cls, folder: Path) -> "Lab | Vm":
        if (folder / machine.FOLDER / "ports.json").exists():
            return Vm.open(folder)
        if not (folder / STATE).exists():
            raise LabError(f"{folder} holds no lab: start one with `python -m lab up`")
        return cls(folder, **json.loads((folder / STATE).read_text()))

    def save(self) -> None:
        state = {"network": self.network, "addresses": self.addresses}
        (self.folder / STATE).write_text(json.dumps(state))

    def container(self, node: str) -> str:
        if node not in self.addresses:
            raise LabError(f"no node {node} in this lab; it has {', '.join(self.addresses)}")
        return f"{self.network}-{node}"

    def command(self, node: str, *argv: str) -> list[str]:
        # `podman exec` gives the same capabilities, filters and cgroup, for thrice the work.
        return ["runc", "exec", _id_of(self.container(node)), *argv]

    def settings(self) -> dict[str, str]:
        return {}

    def await_boot(self, node: str) -> None:
        deadline = time.monotonic() + 120
        while time.monotonic() < deadline:
            state = subprocess.run(
                self.command(node, "systemctl", "is-system-running", "--wait"),
                input="",
                capture_output=True,
                text=True,
            )
            if state.stdout.strip() in ("running", "degraded"):
                return
            time.sleep(0.2)
        raise LabError(f"{node} did not boot: see `podman logs {self.container(node)}`")


@cache
def _id_of(container: str) -> str:
    return podman("container", "inspect", "--format", "{{.Id}}", container).strip()


def up(
    folder: Path,
    os_name: str,
    hardware: str = "a100-pcie",
    count: int = 1,
    image: str | None = None,
    snapshot: str | None = None,
    slurm: bool = False,
    slurm_suite: str | None = None,
) -> Lab | Vm:
    """`image` is a real distribution image to build on. `snapshot` is a node's, to start from.

    `slurm_suite` is an older Debian release than the system's own, to take Slurm from.
    """
    if need := unmet_need():
        raise LabError(need)
    if (folder / STATE).exists():
        raise LabError(f"{folder} already holds a lab: run `python -m lab down` on it first")
    if taken := [name for name in WRITTEN if (folder / name).exists()]:
        raise LabError(f"{folder} already has {', '.join(taken)}: choose another folder")
    system = SYSTEMS[os_name]
    if slurm and (reason := cluster.why_not(system, image)):
        raise LabError(reason)
    if system.is_vm and (need := machine.unmet_need()):
        raise LabError(need)
    if system.is_vm and (count, hardware) != (1, "a100-pcie"):
        raise LabError(f"{os_name} is one VM with one H100: leave out --count and --hardware")
    folder.mkdir(parents=True, exist_ok=True)
    containers = Lab(folder, f"provisioner-lab-{secrets.token_hex(4)}", {})
    containers.save()
    try:
        keygen(folder / "id_ed25519")
        lab: Lab | Vm = containers
        if system.is_vm:
            lab = machine.start(folder, system)
        else:
            bare, mirror = images.prepare(system, image)
            mounts = [f"--volume={mirror}:{images.MIRROR}:ro"]
            machines = dict.fromkeys(_names(count), (snapshot or bare, hardware))
            if slurm:
                mounts += cluster.mounts(system, slurm_suite)
                machines[cluster.LOGIN] = (bare, "none")
            _start_all(containers, machines, mounts)
            if slurm:
                _start_slurm(containers, hardware)
        (folder / "vendor.asc").write_text(public_key("vendor"))
        (folder / "activation_key").write_text(ACTIVATION_KEY)
        inventory = _inventory(lab, system, hardware, slurm)
        (folder / "inventory.yaml").write_text(inventory)
        (folder / "ansible-hosts.yaml").write_text(ansible_hosts.of(inventory, folder.absolute()))
    except BaseException:
        down(folder)
        raise
    return lab


def down(folder: Path) -> None:
    if not (folder / STATE).exists():
        return
    if (folder / machine.FOLDER).exists():
        machine.stop(folder)
    lab = Lab(folder, **json.loads((folder / STATE).read_text()))
    if containers := [lab.container(node) for node in lab.addresses]:
        podman("rm", "--force", "--ignore", "--volumes", "--time", "0", *containers)
    network.remove(lab.network)
    for name in (*WRITTEN, STATE):
        (folder / name).unlink(missing_ok=True)


def clean() -> None:
    for listing, removal in (
        (("ps", "--all", "--format", "{{.Names}}"), ("rm", "--force", "--time", "0")),
        (("network", "ls", "--quiet"), ("network", "rm")),
        (("images", "--format", "{{.Repository}}:{{.Tag}}"), ("rmi",)),
    ):
        names = podman(*listing).split()
        if ours := [
            n for n in names if n.removeprefix("localhost/").startswith("provisioner-lab-")
        ]:
            podman(*removal, *ours)
    shutil.rmtree(CACHE, ignore_errors=True)


def _names(count: int) -> list[str]:
    return [f"gpu{number:02}" for number in range(1, count + 1)]


def _start_all(lab: Lab, machines: dict[str, tuple[str, str]], mounts: list[str]) -> None:
    """`machines` has each one's image and hardware."""
    any_image, _ = machines["gpu01"]
    subnet = network.create(lab.network, any_image)
    lab.addresses.update({name: str(subnet[n]) for n, name in enumerate(machines, start=3)})
    lab.save()
    with ThreadPoolExecutor(4) as pool:
        keys = pool.map(lambda n: _start(lab, n, *machines[n], mounts), machines)
        (lab.folder / "known_hosts").write_text("".join(keys))


def _start_slurm(lab: Lab, hardware: str) -> None:
    with tempfile.TemporaryDirectory() as scratch, ThreadPoolExecutor(4) as pool:
        configuration = Path(scratch, "slurm")
        cluster.write_configuration(configuration, lab.addresses, hardware)
        cluster.join(lab.container(cluster.LOGIN), configuration, "slurmctld")
        workers = [lab.container(name) for name in lab.addresses if name != cluster.LOGIN]
        list(pool.map(lambda worker: cluster.join(worker, configuration, "slurmd"), workers))


def _start(lab: Lab, node: str, image: str, hardware: str, mounts: list[str]) -> str:
    """Boot one node, and return its known_hosts line."""
    container = lab.container(node)
    podman(
        "create",
        *("--name", container, "--hostname", node, "--systemd=always", "--restart=always"),
        *("--network", lab.network, "--ip", lab.addresses[node], *LIMITS),
        *("--cap-add", "SYS_ADMIN,AUDIT_WRITE", "--security-opt", "apparmor=unconfined"),
        *(*mounts, "--tmpfs", "/var/lib/containerd"),
        image,
        "/sbin/init",
    )
    with tempfile.TemporaryDirectory() as scratch:
        etc = Path(scratch, "lab")
        etc.mkdir(mode=0o755)
        host_key = keygen(etc / "host_key")
        shutil.copy(lab.folder / "id_ed25519.pub", etc / "authorized_keys")
        (etc / "hardware.json").write_text(json.dumps(HARDWARE[hardware]))
        accounts = {ORGANISATION: [hashlib.sha256(ACTIVATION_KEY.encode()).hexdigest()]}
        (etc / "accounts.json").write_text(json.dumps(accounts))
        podman("cp", etc, f"{container}:/etc/")
    podman("start", container)
    lab.await_boot(node)
    return f"{lab.addresses[node]} {host_key}"


def _inventory(lab: Lab | Vm, system: System, hardware: str, slurm: bool) -> str:
    addresses = {name: ip for name, ip in lab.addresses.items() if name != cluster.LOGIN}
    own = "".join(f", {name}: {value}" for name, value in lab.settings().items())
    nodes = "".join(f"  {node}: {{address: {ip}{own}}}\n" for node, ip in addresses.items())
    more = ""
    if system.uses_dnf and system.id != "amzn":
        more += f'    epel: {{url: "file:{images.MIRROR}/epel", key: vendor.asc}}\n'
    if system.has_vault:
        more += f'    {system.id}_vault: {{url: "file:{images.MIRROR}/vault"}}\n'
    if system.id == "rhel":
        more += f'  rhel: {{org: "{ORGANISATION}", activation_key: {{file: activation_key}}}}\n'
    if slurm:
        more += "  slurm: {via: node}\n"
    options = rollout = ""
    if HARDWARE[hardware].get("switches") == "rack":
        more += "  imex: {domain: rack-a}\n"
        options = ", options: {NVreg_CreateImexChannel0: 1}"
        # The whole domain takes one turn.
        rollout = f"\nrollout: {{max_unavailable: {len(addresses)}}}\n"
    return f"""\
version: 1

defaults:
  ssh: {{user: lab, key_file: id_ed25519, known_hosts_file: known_hosts}}
  driver: {{version: "{driver_for(system, hardware)}"{options}}}
  repositories:
    cuda: {{url: "file:{images.MIRROR}/cuda", key: vendor.asc}}
    toolkit: {{url: "file:{images.MIRROR}/toolkit", key: vendor.asc}}
{more}{rollout}
nodes:
{nodes}"""
