"""`make demo`: three bare nodes, the real `apply`, some drift, a GPU fault, and their repair."""

import shlex
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from lab import nodes
from lab.host import LabError, say

INTRODUCTION = """\
This boots three containers as Ubuntu 24.04 GPU nodes, and runs the real provisioner on them.

  Real:       SSH, sudo, systemd, reboots, apt with signed repositories, holds, containerd
  Stand-ins:  the GPUs, nvidia-smi, the kernel, and Ubuntu's and NVIDIA's packages

Root is needed to build the node image and to run systemd under podman. The nodes have no way
out of their network. They are removed at the end; the image stays, until `make clean`."""

BREAKAGE = (
    "apt-mark unhold nvidia-utils-580-server; "
    "rm -r /etc/systemd/system/nvidia-persistenced.service.d; "
    "systemctl daemon-reload; systemctl restart nvidia-persistenced"
)
MEMORY_ERROR = (
    ("xid", "48, pid=4242, name=python3, An uncorrectable double bit error (DBE) was detected"),
    ("ecc",),
)


def heading(text: str) -> None:
    print(f"\n\n=== {text}\n", flush=True)


def provisioner(folder: Path, *argv: str, expect: int) -> None:
    print(f"$ provisioner {shlex.join(argv)}", flush=True)
    code = subprocess.run([sys.executable, "-m", "provisioner", *argv], cwd=folder).returncode
    if code != expect:
        raise LabError(f"provisioner {argv[0]} exited {code}, not {expect}")


def show(folder: Path) -> None:
    heading("Boot three bare nodes")
    lab = nodes.up(folder, "ubuntu-24.04", count=3)
    with (folder / "inventory.yaml").open("a") as inventory:
        inventory.write("\nrollout: {max_unavailable: 2}\n")
    print((folder / "inventory.yaml").read_text())

    heading("Provision them")
    provisioner(folder, "apply", "--yes", "--allow", "reboot", expect=0)

    heading("Break gpu02: lift a hold, and turn persistence mode off")
    subprocess.run(lab.command("gpu02", "sh", "-ec", BREAKAGE), input=b"", check=True)
    provisioner(folder, "check", expect=3)

    heading("Mend it")
    provisioner(folder, "apply", "--yes", "--allow", "restart", expect=0)

    heading("Give a GPU of gpu03 an uncorrectable memory error")
    for fault in MEMORY_ERROR:
        inject = lab.command("gpu03", nodes.INJECT_A_FAULT, *fault, "--gpu", "2")
        subprocess.run(inject, input=b"", check=True)
    provisioner(folder, "check", expect=3)

    heading("Mend it: the GPU is reset, and its line in the kernel's log no longer counts")
    provisioner(folder, "apply", "--yes", "--allow", "restart", expect=0)
    provisioner(folder, "check", expect=0)


def main() -> int:
    print(INTRODUCTION)
    started = time.monotonic()
    with tempfile.TemporaryDirectory(prefix="provisioner-demo-") as folder:
        try:
            show(Path(folder))
        except LabError as error:
            say(str(error))
            return 1
        finally:
            nodes.down(Path(folder))
    heading(f"Done in {time.monotonic() - started:.0f} s, and the nodes are removed")
    return 0


if __name__ == "__main__":
    sys.exit(main())
