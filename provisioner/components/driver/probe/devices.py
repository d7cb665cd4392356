"""The device nodes that a CUDA process opens, and what brings them back after a reboot."""

import glob
import os
import re
import stat
from typing import Optional

from provisioner.remote.boot_files import active_lines, boot_file_with, boot_files
from provisioner.remote.shell import Reply, read

UVM_NODES = ("/dev/nvidia-uvm", "/dev/nvidia-uvm-tools")
_LOADS_UVM = re.compile(
    r"""
      ^nvidia[-_]uvm$                                          # a list of modules
    | (\b(modprobe|insmod|kmod\ load|softdep)\b|^for\ \w+\ in) # a command, or a loop of them
      (?![^;&|]*\s(-[a-z]*r[a-z]*|--remove)\s) [^;&|]* (?<!/dev/) nvidia[-_]uvm
    | nvidia-modprobe.*\ (-u|--unified)
    | --load-kernel-modules
    """,
    re.VERBOSE,
)
_MAKES_NODES = r"mknod|nvidia-modprobe|ub-device-create|create-dev(ice-nodes|-char)"


def collect() -> Reply:
    if not os.path.exists("/proc/driver/nvidia/version"):
        return {}
    paths = ["/dev/nvidiactl", *UVM_NODES, *sorted(glob.glob("/dev/nvidia[0-9]*"))]
    nodes = {path: _described(path) for path in paths if os.path.exists(path)}
    links = glob.glob("/dev/char/*")
    linked = {os.path.basename(os.readlink(link)) for link in links if os.path.islink(link)}
    major = re.search(r"(?m)^\s*(\d+) nvidia-uvm$", read("/proc/devices") or "")
    file_mode = re.search(r"(?m)^DeviceFileMode: (\d+)", read("/proc/driver/nvidia/params") or "")
    helper = "/usr/bin/nvidia-modprobe"
    return {
        "nodes": nodes,
        "unlinked": [path for path in nodes if os.path.basename(path) not in linked],
        "uvm_loaded": os.path.exists("/sys/module/nvidia_uvm"),
        "uvm_major": int(major.group(1)) if major else None,
        "uvm_loader": _uvm_loader(),
        "file_mode": int(file_mode.group(1)) if file_mode else None,
        "setuid_helper": os.path.exists(helper) and bool(os.stat(helper).st_mode & stat.S_ISUID),
    }


def _described(path: str) -> Reply:
    status = os.stat(path)
    return {
        "mode": stat.S_IMODE(status.st_mode),
        "user": status.st_uid,
        "group": status.st_gid,
        "is_folder": stat.S_ISDIR(status.st_mode),
        "major": os.major(status.st_rdev) if stat.S_ISCHR(status.st_mode) else None,
    }


def _uvm_loader() -> Optional[str]:
    """The first file that is found to load nvidia_uvm at boot, if its nodes are made too."""
    for path in boot_files():
        lines = active_lines(path)
        if "/modprobe.d/" in path:
            lines = [line for line in lines if re.match(r"(softdep|install)\s+nvidia\s", line)]
        if not any(map(loads_uvm, lines)):
            continue
        # The module makes no nodes. A rule or a script that loads it is trusted to.
        is_mere_setting = "/modprobe.d/" in path or "/modules-load.d/" in path
        if not is_mere_setting or boot_file_with(_MAKES_NODES):
            return path
    return None


def loads_uvm(line: str) -> bool:
    return bool(_LOADS_UVM.search(line))
