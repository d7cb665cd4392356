"""A unit of ours that gives the GPUs at each boot what a reboot has taken from them."""

import os
from typing import Dict, List, Optional, Sequence

from provisioner.remote import units
from provisioner.remote.files import file_diff
from provisioner.remote.gpu_daemons import MONITORS
from provisioner.remote.shell import UNTOUCHED, Failure, put, read_bytes, run

UNITS = units.FOLDER
SCRIPTS = "/usr/local/sbin"
# Whatever starts containers or jobs.
JOB_STARTERS = (
    *("containerd.service", "docker.service", "crio.service", "slurmd.service", "kubelet.service"),
    *("k0sworker.service", "k0scontroller.service", "k3s.service", "k3s-agent.service"),
    *("rke2-server.service", "rke2-agent.service"),
)
_GPU_DAEMONS = "nvidia-persistenced.service nvidia-fabricmanager.service"
_GPU_READERS = ("nvidia-cdi-refresh.service", *MONITORS)
_UNIT = """\
# Managed by provisioner.
[Unit]
Description={description}
After={after}
Before={before}

[Service]
Type=oneshot
ExecStart={script}
# In a wedged driver, nvidia-smi never ends and outlives SIGKILL. The boot then goes on.
TimeoutStartSec={seconds}
TimeoutStopSec=5

[Install]
WantedBy={wanted_by}
"""


class BootUnit:
    """The unit and its script. Where a method takes the script's text, None means no unit."""

    def __init__(
        self,
        name: str,
        description: str,
        after: str,
        wanted_by: Sequence[str],
        seconds: int,
        before: Sequence[str] = (),
    ) -> None:
        self.name = name
        self.unit = name + ".service"
        self.seconds = seconds
        self._description = description
        self._after = after
        self._before = [*before, *JOB_STARTERS]
        self._wanted_by = wanted_by

    @property
    def unit_path(self) -> str:
        return os.path.join(UNITS, self.unit)

    @property
    def script_path(self) -> str:
        return os.path.join(SCRIPTS, self.name)

    def unit_text(self) -> str:
        return _UNIT.format(
            description=self._description,
            after=self._after,
            before=" ".join(self._before),
            script=self.script_path,
            seconds=self.seconds,
            wanted_by=" ".join(self._wanted_by),
        )

    def fault(self, script: Optional[str]) -> str:
        """Why the next boot would not run exactly this script, if it would not."""
        if script is not None and self._is_masked():
            return f"{self.unit} is masked"
        for path, wanted in self._files(script).items():
            found = read_bytes(path)
            if found != wanted and wanted is None:
                return f"{path} is left over"
            if found != wanted:
                return f"{path} is missing" if found is None else f"{path} has been changed"
        if script is not None and not os.access(self.script_path, os.X_OK):
            return f"{self.script_path} is not executable"
        if script is not None and not self._is_enabled():
            return f"{self.unit} is not enabled"
        return ""

    def diff(self, script: Optional[str]) -> List[str]:
        fault = self.fault(script)
        if not fault:
            return []
        files = self._files(script).items()
        lines = [line for path, text in files for line in file_diff(path, read_bytes(path), text)]
        return lines or [f"~ {fault}"]

    def write(self, script: Optional[str]) -> None:
        """systemd is not reloaded, since that can cut running containers off from their GPUs."""
        if script is None:
            for link in units.boot_links(self.unit, folder=UNITS):
                os.unlink(link)
        elif self._is_masked():
            raise Failure(f"{self.unit} is masked: unmask it, or remove the setting", UNTOUCHED)
        for path, text in self._files(script).items():
            put(path, text)
        if script is not None:
            os.chmod(self.script_path, 0o755)
            if not self._is_enabled():
                units.start_at_boot(self.unit)

    def run_if_installed(self) -> None:
        """What it fails to do, the next probe finds."""
        if self._is_enabled() and not self._is_masked():
            run([self.script_path], self.seconds)

    def _files(self, script: Optional[str]) -> Dict[str, Optional[bytes]]:
        if script is not None:
            return {self.script_path: script.encode(), self.unit_path: self.unit_text().encode()}
        if self._is_masked():
            return {self.script_path: None}  # the mask is a person's
        return {self.unit_path: None, self.script_path: None}

    def _is_masked(self) -> bool:
        return os.path.islink(self.unit_path)

    def _is_enabled(self) -> bool:
        return all(units.boot_links(self.unit, other, UNITS) for other in self._wanted_by)


# It is not ordered after nvidia-mig-manager.service. That waits for a restart of
# nvidia-cdi-refresh.service, which in turn waits for this unit.
MIG = BootUnit(
    "provisioner-gpu-mig",
    "MIG instances of the GPUs",
    after=f"{_GPU_DAEMONS} provisioner-nvidia-devices.service",
    before=_GPU_READERS,
    wanted_by=["multi-user.target"],
    seconds=180,
)
# A change of the MIG mode can reset a GPU, so this one comes second. A restart of the persistence
# daemon loses the settings as a reboot does, and so starts the unit too.
TUNING = BootUnit(
    "provisioner-gpu-tuning",
    "Power limit and compute mode of the GPUs",
    after=f"{_GPU_DAEMONS} {MIG.unit}",
    before=_GPU_READERS,
    wanted_by=["multi-user.target", "nvidia-persistenced.service"],
    seconds=90,
)
# openibd loads the RDMA modules afresh whenever it starts, so this one runs again after it.
PEER_MEMORY = BootUnit(
    "provisioner-nvidia-peermem",
    "NVIDIA's module for GPUDirect RDMA",
    after="systemd-modules-load.service openibd.service",
    wanted_by=["multi-user.target", "openibd.service"],
    seconds=300,
)
