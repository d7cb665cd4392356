"""The processes that are using a GPU, and the last look at them before a disruption."""

import glob
import os
import re
import threading
from contextlib import contextmanager, suppress
from typing import Dict, Iterable, Iterator, List

from provisioner.remote import pci
from provisioner.remote.shell import GPUS_IN_USE, Failure, read

# These keep a GPU open without doing anyone's work on it. The kernel cuts names to 15 characters.
# The first are pods of the GPU Operator, which no drain evicts.
OPERANDS = re.compile(r"nvidia-device-p.*|gpu-feature-dis.*|gpu-kubelet-plu.*")
_MONITORS = re.compile(
    OPERANDS.pattern + r"|nvidia-(persiste.*|smi|powerd|imex|gridd)|nv-(fabricmanag.*|hostengine)"
    r"|dcgm-exporter|nvtop"
)


def jobs(process_names: Iterable[str]) -> List[str]:
    """Those of these users of a GPU that are doing someone's work."""
    return sorted({name for name in process_names if not _MONITORS.fullmatch(name)})


def require_idle() -> None:
    _refuse(jobs(holders().values()))


def _refuse(names: List[str]) -> None:
    if names:
        raise Failure(f"the GPUs are in use ({', '.join(names)})", GPUS_IN_USE)


@contextmanager
def idle_test(folder: str) -> Iterator[str]:
    """Yields a shell command that succeeds only if no job has a GPU at that moment.

    It is for a package manager to run once it holds its lock. Our code is not on the node's disk,
    so the command reads the verdict from a pipe in `folder`, and this process gives it.
    """
    path = os.path.join(folder, "verdict")
    seen: List[str] = []

    def answer_each_reader() -> None:
        with suppress(OSError):
            while True:
                # It must not create the file, since the folder may be being removed by now.
                with open(os.open(path, os.O_WRONLY), "w") as pipe:
                    # The next reader gets a new pipe, and so never this verdict.
                    os.unlink(path)
                    os.mkfifo(path, 0o600)
                    seen[:] = jobs(holders().values())
                    pipe.write("busy\n" if seen else "idle\n")

    os.mkfifo(path, 0o600)
    threading.Thread(target=answer_each_reader, daemon=True).start()
    try:
        yield f"grep -qx idle {path}"
    except Failure:
        _refuse(seen)
        raise


def holders() -> Dict[str, str]:
    """Processes with a GPU open. Unlike nvidia-smi's list, this works under a broken driver."""
    found: Dict[str, str] = {}
    passed_through = _vfio_files()
    if not (passed_through or os.path.exists("/sys/module/nvidia")):
        return found
    gpu = re.compile(r"/dev/(%s)( \(deleted\))?$" % "|".join([r"nvidia\d+", *passed_through]))
    for pid in filter(str.isdigit, os.listdir("/proc")):
        with suppress(OSError):
            links = (_target(f"/proc/{pid}/fd/{fd}") for fd in os.listdir(f"/proc/{pid}/fd"))
            if any(map(gpu.search, links)):
                found[pid] = (read(f"/proc/{pid}/comm") or "").strip()
    return found


def _vfio_files() -> List[str]:
    """Under /dev, what a virtual machine holds open to use one of the GPUs."""
    files = []
    for path in pci.devices(pci.NVIDIA):
        if "vfio" in pci.bound_driver(path):
            files.append("vfio/" + os.path.basename(_target(path + "/iommu_group")))
            files += ["vfio/devices/" + p.split("/")[-1] for p in glob.glob(path + "/vfio-dev/*")]
    return files


def _target(link: str) -> str:
    try:
        return os.readlink(link)
    except OSError:
        return ""
