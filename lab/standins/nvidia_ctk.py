#!/usr/bin/python3 -B
"""nvidia-ctk VERSION: --version, CDI specs, /dev/char, and containerd's handler."""

import re
import sys
from collections.abc import Iterator
from pathlib import Path

import devices
from machine import loaded_version, output


def mig_device_names() -> Iterator[str]:
    """By default, the toolkit names each device both by its index and by its UUID."""
    listing = output("nvidia-smi", "-L")
    for gpu, below in re.findall(r"(?m)^GPU (\d+):.*((?:\n .*)*)", listing):
        for number, uuid in re.findall(r"Device +(\d+): \(UUID: (\S+)\)", below):
            yield from (f'"{gpu}:{number}"', uuid)


def main(release: str, *argv: str) -> None:
    if argv[:2] == ("runtime", "configure"):
        config = Path("/etc/containerd/config.toml")
        text = config.read_text()
        runc = text[text.rindex("[", 0, text.index(".runtimes.runc]")) :]
        binary = '  BinaryName = "/usr/bin/nvidia-container-runtime"\n'
        config.write_text(text + runc.replace(".runtimes.runc", ".runtimes.nvidia") + binary)
    elif argv[:2] == ("system", "create-dev-char-symlinks"):
        if "nvidia-uvm" not in Path("/proc/devices").read_text():
            sys.exit("failed to create symlink creator: missing required device major nvidia-uvm")
        devices.link_all()
    elif argv[:2] != ("cdi", "generate"):
        print(f"NVIDIA Container Toolkit CLI version {release}")
    elif driver := loaded_version():
        # Like the real one, it takes every library that has the driver's version.
        libraries = sorted(Path("/usr/lib").glob(f"lib*.so.{driver}"))
        libraries = libraries or [Path(f"/usr/lib/libnvidia-ml.so.{driver}")]
        mounts = "".join(f"  - hostPath: {path}\n    containerPath: {path}\n" for path in libraries)
        mig_devices = "".join(f"- name: {name}\n" for name in mig_device_names())
        Path(argv[2].removeprefix("--output=")).write_text(
            "cdiVersion: 0.5.0\nkind: nvidia.com/gpu\n"
            "devices:\n- name: all\n  containerEdits:\n    deviceNodes:\n    - path: /dev/nvidia0\n"
            f"{mig_devices}containerEdits:\n  mounts:\n{mounts}"
        )
    else:
        sys.exit("failed to initialize NVML: Driver Not Loaded")


if __name__ == "__main__":
    main(*sys.argv[1:])
