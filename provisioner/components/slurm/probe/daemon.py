"""The running slurmd, and where its configuration is."""

import glob
import os
from contextlib import suppress
from typing import List, NamedTuple, Optional

from provisioner.remote.shell import read

# The first exists only under a configless slurmd, which then ignores the others.
_USUAL_FOLDERS = ("/run/slurm/conf", "/etc/slurm", "/etc/slurm-llnl", "/usr/local/etc")


class Daemon(NamedTuple):
    node_name: Optional[str]  # if it was given one with -N
    conf_file: Optional[str]  # if it was given one with -f or SLURM_CONF
    prefix: Optional[str]  # where it is installed, such as /opt/slurm

    def client_folders(self) -> List[str]:
        return [os.path.join(self.prefix, "bin")] if self.prefix else []


def find(proc: str = "/proc") -> Optional[Daemon]:
    """A slurmd in a container does not count: its node is a pod, which Kubernetes drains."""
    for process in glob.glob(proc + "/[0-9]*"):
        # It may end while it is being read.
        with suppress(OSError):
            if read(process + "/comm") not in ("slurmd\n", "slurmd-wlm\n"):
                continue
            if os.readlink(process + "/ns/pid") == os.readlink(proc + "/self/ns/pid"):
                return _described(process)
    return None


def _described(process: str) -> Daemon:
    argv = (read(process + "/cmdline") or "").split("\0")
    variables = (read(process + "/environ") or "").split("\0")
    environment = dict(variable.partition("=")[::2] for variable in variables)
    return Daemon(
        node_name=_option(argv, "-N"),
        conf_file=_option(argv, "-f") or environment.get("SLURM_CONF"),
        prefix=os.path.dirname(os.path.dirname(os.readlink(process + "/exe"))),
    )


def _option(argv: List[str], flag: str) -> Optional[str]:
    for word, following in zip(argv, [*argv[1:], ""]):
        if word.startswith(flag):
            return word[len(flag) :] or following
    return None


def configuration_of(slurmd: Daemon) -> Optional[str]:
    """The path of its slurm.conf."""
    if slurmd.conf_file:
        return slurmd.conf_file
    folders = list(_USUAL_FOLDERS)
    if slurmd.prefix and slurmd.prefix != "/usr":
        folders.insert(1, os.path.join(slurmd.prefix, "etc"))
    return next(filter(os.path.exists, (folder + "/slurm.conf" for folder in folders)), None)
