#!/usr/bin/python3 -B
"""Does at each start what firmware, GRUB, the initramfs and udev would, and mounts the result."""

import re
import subprocess
import tarfile
import uuid
from pathlib import Path

from machine import RUN, hardware, initramfs, is_redhat, output


def write(path: str, content: str | bytes) -> None:
    target = RUN / path
    target.parent.mkdir(parents=True, exist_ok=True)
    target.write_bytes(content.encode() + b"\n" if isinstance(content, str) else content)


def chosen_kernel() -> str:
    if is_redhat():
        return output("grubby", "--default-kernel").removeprefix("/boot/vmlinuz-")
    menu = Path("/boot/grub/grub.cfg").read_text()
    default = re.findall(r'set default="(.*)"', menu)[-1]
    entries = re.findall(r"menuentry '(.*?)'.*'(.*?)' \{\n\s*linux\s+/boot/vmlinuz-(\S+)", menu)
    named = [kernel for title, key, kernel in entries if default.split(">")[-1] in (title, key)]
    return str(named[0] if named else entries[0][2])


def nouveau_loads(kernel: str) -> bool:
    blacklist = re.compile(rb"^blacklist nouveau\b", re.MULTILINE)
    with tarfile.open(initramfs(kernel)) as image:
        files = [image.extractfile(m) for m in image if "modprobe.d/" in m.name]
        early = any(blacklist.search(handle.read()) for handle in files if handle)
    return not (early and blacklist.search(output("modprobe", "--showconfig").encode()))


def nvidia_module(kernel: str) -> tuple[str, bool] | None:
    for name in ("nvidia", "nvidia-current-open", "nvidia-current"):
        if version := output("modinfo", "-k", kernel, "-F", "version", name):
            return version, "GPL" in output("modinfo", "-k", kernel, "-F", "license", name)
    return None


def pci_device(address: str, vendor: str, device: str, kind: str, lost: bool = False) -> None:
    for name, value in (("vendor", vendor), ("device", device), ("class", kind)):
        write(f"pci/{address}/{name}", f"0x{value}")
    header = bytes.fromhex(vendor)[::-1] + bytes.fromhex(device)[::-1]
    write(f"pci/{address}/config", b"\xff" * 4 if lost else header)


def load_nvidia(version: str, is_open: bool, gpus: int) -> None:
    kind = "Open Kernel Module for x86_64" if is_open else "x86_64 Kernel Module"
    write("module/nvidia/version", version)
    write("driver/nvidia/version", f"NVRM version: NVIDIA UNIX {kind}  {version}  Release Build")
    for index in range(gpus):
        Path(f"/dev/nvidia{index}").touch()
    subprocess.run(["systemctl", "start", "--no-block", "lab-gpu-bound.target"], check=True)
    # Debian's real nvidia-smi needs a real GPU.
    if Path("/usr/lib/nvidia/current/nvidia-smi").exists():
        Path("/usr/local/bin/nvidia-smi").symlink_to("/opt/lab/nvidia_smi.py")


def main() -> None:
    machine, kernel = hardware(), chosen_kernel()
    Path("/usr/local/bin/nvidia-smi").unlink(missing_ok=True)
    for folder in ("module", "driver", "firmware"):
        (RUN / folder).mkdir(parents=True, exist_ok=True)
    write("osrelease", kernel)
    write("boot_id", str(uuid.uuid4()))
    write("cmdline", f"BOOT_IMAGE=/boot/vmlinuz-{kernel} root=/dev/sda1 ro")
    pci_device("0000:00:00.0", "8086", "09a2", "060000")
    if machine.get("infiniband"):
        pci_device("0000:e1:00.0", "15b3", "1021", "020700")
    for gpu in machine["gpus"]:
        pci_device(gpu["address"], "10de", gpu["device"], "030200", gpu.get("lost", False))

    if machine["gpus"] and nouveau_loads(kernel):
        write("module/nouveau/initstate", "live")
    elif machine["gpus"] and (module := nvidia_module(kernel)):
        load_nvidia(*module, len(machine["gpus"]))

    for name, target in {
        "pci": "/sys/bus/pci/devices",
        "module": "/sys/module",
        "firmware": "/sys/firmware",
        "driver": "/proc/driver",
        "cmdline": "/proc/cmdline",
        "osrelease": "/proc/sys/kernel/osrelease",
        "boot_id": "/proc/sys/kernel/random/boot_id",
    }.items():
        subprocess.run(["mount", "--bind", RUN / name, target], check=True)


if __name__ == "__main__":
    main()
