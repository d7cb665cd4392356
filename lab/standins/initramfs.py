#!/usr/bin/python3 -B
"""update-initramfs, dracut and their listers. The image holds nouveau and modprobe.d."""

import sys
import tarfile
from pathlib import Path

from machine import initramfs, kernels


def build(kernel: str) -> None:
    folders = (Path("/etc/modprobe.d"), Path("/usr/lib/modprobe.d"))
    files = [path for folder in folders for path in folder.glob("*.conf") if path.exists()]
    files += Path("/usr/lib/modules", kernel).rglob("nouveau.ko")
    with tarfile.open(initramfs(kernel), "w", dereference=True) as image:
        for path in files:
            image.add(path)


def main(name: str, argv: list[str]) -> None:
    if name in ("lsinitramfs", "lsinitrd"):
        with tarfile.open(argv[-1]) as image:
            print("\n".join(image.getnames()))
        return
    wanted = argv[-1] if "-k" in argv or name == "dracut" else kernels()[0]
    for kernel in kernels() if wanted == "all" else [wanted]:
        build(kernel)


if __name__ == "__main__":
    main(Path(sys.argv[0]).name, sys.argv[1:])
