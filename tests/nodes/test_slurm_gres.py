"""Our reading of Slurm's files, against that of the real slurmd."""

import re

import pytest
import yaml

from provisioner.components.facts import parse
from provisioner.components.slurm.assess import assess
from provisioner.inventory.load import load
from tests.nodes.fleet import until
from tests.nodes.slurm_cluster import Cluster

pytestmark = pytest.mark.slow

FILES = "Name=gpu Type=a100 File=/dev/nvidia[0-3]"
# slurm.conf's lines for nodes, gres.conf, and how many GPUs the former gives gpu01.
CONFIGURATIONS = [
    ("NodeName=gpu[01-02] Gres=gpu:a100:4", FILES, 4),
    ("NodeName=DEFAULT Gres=gpu:4\nNodeName=DEFAULT Weight=2\nnodename=x,gpu01", FILES, 4),
    (
        "NodeName=n[1-2] NodeHostname=gpu[00-01] \\\n Gres=gpu:A100:4 # gpu:8",
        f"NodeName=n2 {FILES}",
        4,
    ),
    ("NodeName=gpu01 Gres=gpu:a100:4", f"NodeName=gpu[02-09] {FILES}", 4),
    ("NodeName=gpu01 Gres=gpu:a100:2", FILES, 2),
    ("NodeName=gpu01 Gres=gpu:a100:8", FILES, 8),
    ("NodeName=gpu01 Gres=gpu:h100:4", FILES, 4),
    ("NodeName=gpu01 Gres=gpu:a100:4", "Name=gpu File=/dev/nvidia[0-3]", 4),
    ("NodeName=gpu01 Gres=gpu:4", "", 4),
    ("NodeName=gpu01 Gres=gpu:4", "Name=gpu Count=4", 4),
    ("NodeName=gpu01 Gres=gpu:4,shard:16", f"{FILES}\nName=shard Count=16", 4),
    ("NodeName=gpu01 Gres=gpu:4,mps:400", f"{FILES}\nName=mps Count=400", 4),
    ("NodeName=gpu01 Gres=gpu:4", "AutoDetect=nvidia", 4),
    ("NodeName=gpu01 Gres=gpu:a100_80gb:4", "AutoDetect=nvidia", 4),
    ("NodeName=gpu01 Gres=gpu:h100:4", "AutoDetect=nvidia", 4),
    ("NodeName=gpu01 Gres=gpu:a100:3,gpu:pcie:1", "AutoDetect=nvidia", 4),
    (
        "NodeName=gpu01 Gres=gpu:a100:4",
        "AutoDetect=nvidia\nName=gpu Type=a100 File=/dev/nvidia0",
        4,
    ),
    ("NodeName=gpu01 Gres=gpu:a100:4", FILES.replace("0-3", "1-4"), 4),
]
# slurmd takes these in place of the GPUs that it would detect.
DETECTED = "".join(f"nvidia_a100_80gb_pcie|1|0|(null)|/dev/nvidia{n}\n" for n in range(4))


def test_a_node_is_reported_exactly_if_slurmd_would_lack_a_gpu(boot_converged):
    fleet = boot_converged(slurm=True)
    Cluster(fleet)
    node = load(fleet.inventory).nodes["gpu01"]
    common = fleet.sh("grep -v '^NodeName\\|^GresTypes\\|^Partition' /etc/slurm/slurm.conf")
    fleet.write("/etc/slurm/slurm.conf", f"{common}\nGresTypes=gpu,mps,shard\nInclude %c.conf\n")
    ours, slurms = {}, {}
    for nodes, gres, expected in CONFIGURATIONS:
        fleet.write("/etc/slurm/lab.conf", nodes + "\n")
        fleet.write("/etc/slurm/gres.conf", gres + "\n")
        fleet.sh("rm -f /etc/slurm/fake_gpus.conf")
        if "AutoDetect" in gres:
            fleet.write("/etc/slurm/fake_gpus.conf", DETECTED)
        said = fleet.sh("slurmd -G 2>&1", check=False)
        counts = re.findall(r"(?m)^[\w-]+: Gres Name=gpu .*Count=(\d+).* File=/dev", said)
        slurms[nodes, gres] = sum(map(int, counts)) < expected
        findings = assess(node, parse(fleet.probe()))
        ours[nodes, gres] = "slurm.gres" in {finding.id for finding in findings}
    assert ours == slurms
    assert sum(slurms.values()) == 8


def test_a_configless_node_with_another_name_is_discovered_and_checked(boot_converged):
    fleet = boot_converged(slurm=True)
    cluster = Cluster(fleet)
    address, login = fleet.lab.addresses["gpu01"], fleet.lab.addresses["login"]
    fleet.sh("systemctl stop slurmd; rm /etc/slurm/*")
    cluster.sh(
        "sed -i 's/^NodeName=gpu01/NodeName=n001 NodeHostname=gpu01/' /etc/slurm/slurm.conf\n"
        "echo SlurmctldParameters=enable_configless >> /etc/slurm/slurm.conf\n"
        "systemctl restart slurmctld"
    )
    fleet.write("/etc/default/slurmd", f"SLURMD_OPTIONS='--conf-server {login}'\n")
    fleet.sh("systemctl start slurmd")
    until(lambda: cluster.state("n001") == "idle", 60)
    assert "slurm.node_name to n001" in fleet.check(3).finding("slurm.node_name")["summary"]

    fleet.edit(lambda inventory: inventory["defaults"].pop("slurm"))
    assert fleet.check(0).finding("slurm.not_drained")["severity"] == "warning"

    fleet.inventory.unlink()
    ssh = ("--key-file", "id_ed25519", "--known-hosts-file", "known_hosts")
    fleet.run("init", "--discover", f"lab@{address}", *ssh, expect=0)
    assert yaml.safe_load(fleet.inventory.read_text())["defaults"]["slurm"] == {"via": "node"}
    assert load(fleet.inventory).nodes[address].slurm.node_name == "n001"
