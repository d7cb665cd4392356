#!/usr/bin/python3 -B
"""dkms. A build needs the kernel's headers and a compiler."""

import shutil
import sys
from pathlib import Path

from machine import is_redhat, kernels, output

TREE = Path("/var/lib/dkms/nvidia")


def module_path(kernel: str) -> Path:
    return Path("/lib/modules", kernel, "extra" if is_redhat() else "updates/dkms", "nvidia.ko")


def build(version: str, kernel: str) -> int:
    if not Path("/lib/modules", kernel, "build/Makefile").exists():
        print(f"Error! Your kernel headers for kernel {kernel} cannot be found.", file=sys.stderr)
        return 1
    if not shutil.which("gcc"):
        log = TREE / version / "build/make.log"
        log.parent.mkdir(exist_ok=True)
        log.write_text(f"DKMS make.log for nvidia-{version}\n/bin/sh: 1: gcc: not found\n")
        print(f"Error! Bad return status for module build on kernel: {kernel}", file=sys.stderr)
        print(f"Consult {log} for more information.", file=sys.stderr)
        return 10
    module_path(kernel).parent.mkdir(parents=True, exist_ok=True)
    shutil.copy(f"/usr/src/nvidia-{version}/nvidia.prebuilt", module_path(kernel))
    output("depmod", kernel)
    return 0


def main(action: str, *argv: str) -> int:
    if action == "add":
        (TREE.parent / argv[0]).mkdir(parents=True, exist_ok=True)
        return 0
    if action == "remove":
        shutil.rmtree(TREE.parent / argv[0], ignore_errors=True)
        for kernel in kernels():
            module_path(kernel).unlink(missing_ok=True)
            output("depmod", kernel)
        return 0
    if action in ("autoinstall", "install"):
        kernel = argv[argv.index("-k") + 1]
        return max((build(path.name, kernel) for path in TREE.glob("[0-9]*")), default=0)
    print(f"Error! Unknown action specified: {action}", file=sys.stderr)
    return 2


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
