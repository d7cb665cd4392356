"""Whether the node has slurmd, what slurmd calls it, and which GPUs Slurm expects of it.

The files are read here, and `slurmd -G` is not asked. That would rewrite a configless node's cache,
load the driver, and wait 20 s to die of the very device file that is to be reported.
"""

import os
import re
import socket
from typing import List, Optional

from provisioner.components.slurm.probe import configuration, daemon
from provisioner.components.slurm.probe.daemon import Daemon
from provisioner.remote import units
from provisioner.remote.shell import Reply, explained, run

_SCONTROL_SECONDS = 15


def collect(
    is_set: bool = False, conf_file: Optional[str] = None, bin_folder: Optional[str] = None
) -> Reply:
    """It starts a process only for a Slurm node that the files do not describe."""
    running = daemon.find()
    is_enabled = bool(units.boot_links("slurmd.service"))
    if not (running or is_enabled or is_set):
        return {}
    slurmd = running or Daemon(None, None, None)
    slurmd = slurmd._replace(conf_file=slurmd.conf_file or conf_file)
    host = socket.gethostname()
    path = daemon.configuration_of(slurmd)
    found: Reply = {"is_running": bool(running), "is_enabled": is_enabled}
    try:
        if path:
            return dict(found, **configuration.of_node(path, slurmd.node_name, host))
        reason = "no slurm.conf was found"
    except configuration.NotDescribed as error:
        reason = str(error)
    except (OSError, ValueError) as error:
        reason = f"{path} could not be read: {explained(error)}"
    folders = [bin_folder] if bin_folder else slurmd.client_folders()
    name = slurmd.node_name or host.partition(".")[0]
    return dict(found, **_from_controller(name, path, folders, reason))


def _from_controller(name: str, path: Optional[str], folders: List[str], reason: str) -> Reply:
    """A dynamic node is in no file. `reason` says why the files gave no answer."""
    candidates = [os.path.join(folder, "scontrol") for folder in folders]
    scontrol = next(filter(os.path.exists, candidates), "scontrol")
    environment = {"SLURM_CONF": path} if path else {}
    done = run([scontrol, "show", "node", name], _SCONTROL_SECONDS, environment)
    gres = re.search(r"(?m)^\s*Gres=(\S+)", done.out)
    if done.rc or not gres:
        return {"error": f"{reason}, and `scontrol show node` said: {done.tail(1)}"}
    # Such as gpu:a100:4(S:0-1), or (null).
    return {"names": [name], "gres": re.sub(r"\(.*?\)", "", gres.group(1))}


SECTIONS = {"slurm": collect}
