"""Molecule's helper: boot a node, take it up to one role, and hand that role its real fix.

python -m tests.nodes.stage up | unchanged | down
"""

import os
import sys
from itertools import takewhile
from pathlib import Path

from lab import nodes
from provisioner.engine import export, playbooks, variables
from provisioner.engine.runner import AnsibleEngine
from provisioner.inventory.load import load
from provisioner.model.finding import Disruption
from provisioner.rollout.nodes import changes as passes
from provisioner.rollout.nodes.identity import Identity
from provisioner.rollout.nodes.survey import Survey
from provisioner.status import Status
from tests.nodes.fleet import Fleet

SETTINGS = {
    "driver": {"driver": {"modules": "dkms"}},
    "toolkit": {"toolkit": {"refuse_env_requests": True}},
    "arguments": {"kernel": {"args": ["hugepages=4"], "iommu": True}},
    "fabric": {"fabric_manager": {"mode": "partitioned"}},
    "mok": {
        "driver": {"modules": "dkms"},
        "secure_boot": {"mok_password": {"file": "activation_key"}},
    },
    "signing": {"driver": {"modules": "dkms"}},
    "passthrough": {
        "cluster": {
            "sandbox": "kubevirt",
            "operator": {"version": "v26.7.0"},
            "kubeconfig": "/dev/null",
        }
    },
}
HARDWARE = {"fabric": "hgx-h100", "mok": "a100-secureboot", "signing": "a100-secureboot"}
# These roles are not on the way from a bare node, and need something broken first.
BREAKAGE = {
    "pins": "if command -v dnf; then echo 'sudo-0:1-1.*' > /etc/dnf/plugins/versionlock.list; "
    "else apt-mark unhold nvidia-utils-580-server; apt-mark hold sudo; fi",
    "driver": "find /lib/modules/ -name nvidia.ko -delete",
    "devices": "rm -r /sys/module/nvidia_uvm /dev/nvidia-uvm*",
    "signing": "rm -f /var/lib/shim-signed/mok/MOK.priv /var/lib/dkms/mok.key",
}


def fix_for(role, fleet):
    fleet.configure(**SETTINGS.get(role, {}))
    if role in BREAKAGE:
        if role == "devices":
            fleet.apply()  # there is none to lose before the driver is loaded
        else:
            fleet.apply(4, allow="safe")
        fleet.sh(BREAKAGE[role])
    status = Status(load(fleet.inventory).nodes["gpu01"])
    with AnsibleEngine(1) as engine:
        while True:
            Survey(engine, Identity()).look([status])
            steps = status.plan.next_pass(Disruption.REBOOT)
            assert steps, f"no plan leads to the role {role}: {status.failure}"
            earlier = list(takewhile(lambda change: change.fix.step != role, steps))
            if not earlier:
                return {status.node: passes.role_variables(status, steps[:1])}
            playbook = playbooks.one_pass(passes.roles({status: earlier}), exported=True)
            hosts = {status.node: passes.role_variables(status, earlier)}
            assert not engine.run(playbook, hosts, "changed")["gpu01"].failure


def state(fleet):
    return "\n".join([fleet.boot_id(), fleet.pid("containerd"), *sorted(fleet.files())])


def main(action):
    ephemeral = Path(os.environ["MOLECULE_EPHEMERAL_DIRECTORY"])
    folder, inventory = ephemeral / "lab", ephemeral / "inventory/zz_fix.json"
    if action == "up":
        role = os.environ["MOLECULE_SCENARIO_NAME"]
        system = os.environ.get("LAB_OS") or (
            "rhel-9.8" if role == "subscription" else "ubuntu-24.04"
        )
        fleet = Fleet(
            nodes.up(
                folder, system, HARDWARE.get(role, "a100-pcie"), image=os.environ.get("LAB_IMAGE")
            )
        )
        hosts = fix_for(role, fleet)
        inventory.write_text(variables.inventory(hosts, export.lookup))
        (folder / "state.txt").write_text(state(fleet))
    elif action == "unchanged":
        now = state(Fleet(nodes.Lab.open(folder))).splitlines()
        difference = set(now) ^ set((folder / "state.txt").read_text().splitlines())
        assert not difference, f"check mode changed the node: {sorted(difference)}"
    else:
        nodes.down(folder)
        inventory.unlink(missing_ok=True)


if __name__ == "__main__":
    main(sys.argv[1])
