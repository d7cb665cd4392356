"""Molecule's helper: boot a scenario's lab node, and see that check mode leaves it as it is.

python -m tests.nodes.stage up | remember | unchanged | down
"""

import os
import shutil
import sys
from pathlib import Path

import yaml

from lab import nodes
from lab.host import run
from tests.nodes.listing import LIST_FILES

STATE = f"""
cat /proc/sys/kernel/random/boot_id
systemctl show -p MainPID containerd
{LIST_FILES}
"""


def state(folder):
    return run(*nodes.Lab.open(folder).command("gpu01", "sh", "-ec", STATE))


def main(action):
    ephemeral = Path(os.environ["MOLECULE_EPHEMERAL_DIRECTORY"])
    folder, inventory = ephemeral / "lab", ephemeral / "inventory/zz_lab.yaml"
    if action in ("up", "down"):
        nodes.down(folder)
        inventory.unlink(missing_ok=True)
    if action == "up":
        scenario = Path(os.environ["MOLECULE_SCENARIO_DIRECTORY"], "molecule.yml")
        [platform] = yaml.safe_load(scenario.read_text())["platforms"]
        system = os.environ.get("LAB_OS") or platform.get("os", "ubuntu-24.04")
        hardware = platform.get("hardware", "a100-pcie")
        image, snapshot = os.environ.get("LAB_IMAGE"), os.environ.get("LAB_SNAPSHOT")
        nodes.up(folder, system, hardware, image=image, snapshot=snapshot)
        shutil.copy(folder / "ansible-hosts.yaml", inventory)
    if action in ("up", "remember"):
        (folder / "state.txt").write_text(state(folder))
    if action == "unchanged":
        before = (folder / "state.txt").read_text()
        difference = set(state(folder).splitlines()) ^ set(before.splitlines())
        assert not difference, f"check mode changed the node: {sorted(difference)}"


if __name__ == "__main__":
    main(sys.argv[1])
