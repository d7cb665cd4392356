"""A machine in a lab's network that controls its nodes, or is their execution node."""

import json
from pathlib import Path

from lab import images
from lab.host import LIMITS, podman
from lab.nodes import Lab

NAME = "station"
PACKAGES = (
    *("ansible-core", "receptor", "python3-ansible-runner", "python3-click"),
    *("python3-cryptography", "python3-psutil", "python3-pydantic", "python3-debian"),
    *("python3-pyte", "python3-rich", "python3-tomlkit"),
)
RECEPTOR_PORT = 27199
_ROOT = Path(__file__).parents[1]
_SITE_CUSTOMIZE = "/etc/python3.13/sitecustomize.py"


def add(lab: Lab) -> str:
    """Its address. Root logs in with the lab's key, and `python3 -m provisioner` works."""
    image = images.extended_image("trixie", PACKAGES)
    address = lab.addresses["gpu01"].rpartition(".")[0] + ".254"
    lab.addresses[NAME] = address
    lab.save()
    container, place = lab.container(NAME), "/usr/lib/python3/dist-packages"
    # As a wheel would lay them out. They are overlays, so that Python can keep its bytecode.
    mounts = [f"--volume={_ROOT}/provisioner:{place}/provisioner:O"]
    for name in ("meta", "playbooks", "plugins", "roles"):
        mounts.append(
            f"--volume={_ROOT / name}:{place}/ansible_collections/provisioner/gpu/{name}:O"
        )
    # Each play on an execution node loads Ansible anew.
    mounts.append(f"--volume={_ROOT}/lab/standins/less_garbage.py:{_SITE_CUSTOMIZE}:ro")
    network = ("--network", lab.network, "--ip", address)
    podman(
        "run",
        "-d",
        "--name",
        container,
        "--systemd=always",
        *network,
        *LIMITS,
        *mounts,
        image,
        "/sbin/init",
    )
    lab.await_boot(NAME)
    podman("exec", container, "mkdir", "-p", "/root/.ssh")
    podman("cp", lab.folder / "id_ed25519.pub", f"{container}:/root/.ssh/authorized_keys")
    host_key = podman("exec", container, "cat", "/etc/ssh/ssh_host_ed25519_key.pub")
    with (lab.folder / "known_hosts").open("a") as known:
        known.write(f"{address} {host_key.strip()}\n")
    return address


def start_receptor(lab: Lab, name: str) -> None:
    work = {"worktype": "ansible-runner", "command": "ansible-runner", "params": "worker"}
    config = [
        {"node": {"id": name}},
        {"control-service": {"service": "control"}},
        {"tcp-listener": {"port": RECEPTOR_PORT}},
        {"work-command": work},
    ]
    path, container = lab.folder / "receptor.yml", lab.container(NAME)
    path.write_text(json.dumps(config))
    podman("cp", path, f"{container}:/root/receptor.yml")
    podman("exec", "--detach", container, "receptor", "--config", "/root/receptor.yml")
