#!/usr/bin/python3 -B
"""nvidia_uvm and the device nodes, which are plain files since a node may make no real ones.

`devices.py load` stands in for loading the module. Called as mknod, it makes one node.
"""

import sys
from pathlib import Path

from machine import RUN, loaded_version, output

GPU_MAJOR, UVM_MAJOR = 195, 511
UVM_NODES = {"nvidia-uvm": 0, "nvidia-uvm-tools": 1}


def prepare() -> None:
    """No module may enter the build machine's kernel, so modprobe is sent here instead."""
    (RUN / "devices").write_text("Character devices:\n")
    Path("/run/modprobe.d").mkdir(exist_ok=True)
    Path("/run/modprobe.d/lab-uvm.conf").write_text(f"install nvidia-uvm {__file__} load\n")


def make_node(name: str, mode: int = 0o666) -> None:
    Path("/dev", name).touch()
    Path("/dev", name).chmod(mode)


def link_all() -> None:
    """As nvidia-modprobe does for the nodes that it makes, and nvidia-ctk for all of them."""
    numbers = {name: f"{UVM_MAJOR}:{minor}" for name, minor in UVM_NODES.items()}
    numbers["nvidiactl"] = f"{GPU_MAJOR}:255"
    numbers |= {p.name: f"{GPU_MAJOR}:{p.name[6:]}" for p in Path("/dev").glob("nvidia[0-9]*")}
    Path("/dev/char").mkdir(exist_ok=True)
    for name, number in numbers.items():
        link = Path("/dev/char", number)
        link.unlink(missing_ok=True)
        link.symlink_to(f"../{name}")


def load_uvm(kernel: str) -> bool:
    names = ("nvidia-uvm", "nvidia-current-uvm", "nvidia-current-open-uvm")
    if not any(output("modinfo", "-k", kernel, "-n", name) for name in names):
        return False
    (RUN / "module/nvidia_uvm").mkdir(exist_ok=True)
    (RUN / "devices").write_text(
        f"Character devices:\n{GPU_MAJOR} nvidia\n{UVM_MAJOR} nvidia-uvm\n"
    )
    return True


def mknod() -> None:
    import argparse  # Here, since every nvidia-smi imports this file.

    parser = argparse.ArgumentParser(prog="mknod")
    parser.add_argument("-m", "--mode", default="644")
    parser.add_argument("name", type=Path)
    parser.add_argument("type", choices=("c", "u"))
    parser.add_argument("major", type=int)
    parser.add_argument("minor", type=int)
    arguments = parser.parse_args()
    if arguments.name.exists():
        sys.exit(f"mknod: {arguments.name}: File exists")
    make_node(arguments.name.name, int(arguments.mode, 8))


if __name__ == "__main__":
    if Path(sys.argv[0]).name == "mknod":
        mknod()
    elif not (loaded_version() and load_uvm((RUN / "osrelease").read_text().strip())):
        sys.exit("modprobe: FATAL: Module nvidia-uvm not found")
