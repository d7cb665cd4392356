"""Configure Slurm, and start it on the login node and the GPU nodes."""

import os
import secrets
from collections import Counter
from collections.abc import Mapping
from pathlib import Path
from typing import cast

from lab.host import podman
from lab.slurm import programs
from lab.systems import HARDWARE, System

# It runs slurmctld, which so outlives the reboot of any GPU node.
LOGIN = "login"
_SCRIPTS = "/opt/lab-slurm"


def why_not(system: System, image: str | None) -> str | None:
    """Why such nodes cannot be a Slurm cluster, if they cannot."""
    if system.is_vm:
        return f"{system.name} is one VM, which no controller can reach: leave out --slurm"
    if image:
        return f"the lab's Slurm is Debian's, and does not run on {image}"
    return None


def mounts(system: System, suite: str | None) -> tuple[str, ...]:
    """podman's options for each container of the cluster."""
    return (
        f"--volume={programs.unpacked(suite or system.suite, system.suite)}:/opt/slurm:ro",
        f"--volume={Path(__file__).with_name('node')}:{_SCRIPTS}:ro",
    )


def write_configuration(folder: Path, addresses: Mapping[str, str], hardware: str) -> None:
    """Fills a folder that each machine then gets as /etc/slurm."""
    gpus = cast(list[dict[str, str]], HARDWARE[hardware]["gpus"])
    types = [_gres_type(gpu["name"]) for gpu in gpus]
    folder.mkdir(mode=0o755)
    (folder / "slurm.conf").write_text(_slurm_conf(addresses, types))
    (folder / "gres.conf").write_text(
        "".join(f"Name=gpu Type={name} File=/dev/nvidia{n}\n" for n, name in enumerate(types))
    )
    (folder / "cgroup.conf").write_text("CgroupPlugin=disabled\n")
    (folder / "munge.key").write_bytes(secrets.token_bytes(128))


def join(container: str, configuration: Path, daemon: str) -> None:
    """Starts the daemon, and does not wait for it: slurmd fails on a node without a driver."""
    podman("cp", configuration, f"{container}:/etc/slurm")
    podman("exec", container, "sh", f"{_SCRIPTS}/install.sh", daemon)


def _gres_type(product: str) -> str:
    """Such as `a100` for the NVIDIA A100 80GB PCIe."""
    return product.split()[1].split("-")[0].lower()


def _slurm_conf(addresses: Mapping[str, str], gpu_types: list[str]) -> str:
    gres = ",".join(f"gpu:{name}:{count}" for name, count in Counter(gpu_types).items())
    # A node that has fewer processors than it is said to have is drained.
    defaults = f"CPUs={min(os.cpu_count() or 1, 2)}"
    if gres:
        defaults += f" Gres={gres}"
    nodes = "".join(
        f"NodeName={name} NodeAddr={address}\n"
        for name, address in addresses.items()
        if name != LOGIN
    )
    return f"""\
ClusterName=lab
SlurmctldHost={LOGIN}({addresses[LOGIN]})
SlurmUser=root
StateSaveLocation=/var/lib/slurm/slurmctld
SlurmdSpoolDir=/var/lib/slurm/slurmd
# A lab node has no cgroups to give to jobs.
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
MpiDefault=none
MailProg=/bin/true
SelectType=select/cons_tres
SchedulerParameters=batch_sched_delay=0
GresTypes=gpu
NodeName=DEFAULT {defaults}
{nodes}PartitionName=gpu Nodes=ALL Default=YES MaxTime=INFINITE State=UP
"""
