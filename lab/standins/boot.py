#!/usr/bin/python3 -B
"""Does at each start what firmware, GRUB, the initramfs and udev would, and mounts the result."""

import re
import subprocess
import tarfile
import uuid
from pathlib import Path
from typing import Any

import mok
from machine import RUN, hardware, initramfs, is_redhat, output

SECURE_BOOT = "SecureBoot-8be4df61-93ca-11d2-aa0d-00e098032b8c"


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


def command_line(kernel: str) -> str:
    if is_redhat():
        entry = output("grubby", f"--info=/boot/vmlinuz-{kernel}")
        return str(re.findall('args="(.*)"', entry)[0])
    menu = Path("/boot/grub/grub.cfg").read_text()
    return str(re.findall(rf"vmlinuz-{re.escape(kernel)} root=\S+ (.*)", menu)[0].strip())


def processor(machine: dict[str, Any], arguments: list[str]) -> None:
    vendor = machine.get("cpu", "GenuineIntel")
    is_intel = vendor == "GenuineIntel"
    write(
        "cpuinfo",
        f"processor\t: 0\nvendor_id\t: {vendor}\nflags\t\t: {'vmx' if is_intel else 'svm'}",
    )
    (RUN / "kernel/iommu_groups").mkdir(parents=True)
    write("firmware/acpi/tables/FACP", "")
    if not machine.get("iommu", True):
        return
    write(f"firmware/acpi/tables/{'DMAR' if is_intel else 'IVRS'}", "")
    # Intel's is off unless it is asked for, and AMD's the other way round.
    name = "intel_iommu=" if is_intel else "amd_iommu="
    said = [word.removeprefix(name) for word in arguments if word.startswith(name)]
    if said[-1:] == ["on"] if is_intel else "off" not in said:
        for index in range(len(machine["gpus"])):
            write(f"kernel/iommu_groups/{index}/type", "identity")


def switches(kind: str) -> None:
    for index in range(4 if kind == "pci" else 0):
        pci_device(f"0000:0{index + 5}:00.0", "10de", "22a3", "068000")
    if kind == "infiniband":
        pci_device("0000:05:00.0", "15b3", "1021", "020700")
        write("pci/0000:05:00.0/vpd", "ConnectX-7 SMDL=SW_MNG")
        modules = ("ib_umad", "mlx5_core")
        Path("/run/modprobe.d").mkdir(exist_ok=True)
        rules = "".join(f"install {name} mkdir -p /sys/module/{name}\n" for name in modules)
        Path("/run/modprobe.d/lab.conf").write_text(rules)
        listed = " ".join(path.read_text() for path in Path("/etc/modules-load.d").glob("*.conf"))
        for name in {*modules} & {*listed.split()}:
            write(f"module/{name}/initstate", "live")


def bind(machine: dict[str, Any], driver: str) -> None:
    for gpu in machine["gpus"]:
        (RUN / "pci" / gpu["address"] / "driver").symlink_to(f"../../drivers/{driver}")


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
    arguments = command_line(kernel)
    write("cmdline", f"BOOT_IMAGE=/boot/vmlinuz-{kernel} root=/dev/sda1 {arguments}")
    processor(machine, arguments.split())
    switches(machine.get("switches", ""))
    if secure := machine.get("secure_boot"):
        write(f"firmware/efi/efivars/{SECURE_BOOT}", b"\x06\0\0\0\x01")
        mok.at_boot()
    pci_device("0000:00:00.0", "8086", "09a2", "060000")
    if machine.get("infiniband"):
        pci_device("0000:e1:00.0", "15b3", "1021", "020700")
    for gpu in machine["gpus"]:
        pci_device(gpu["address"], "10de", gpu["device"], "030200", gpu.get("lost", False))

    if machine["gpus"] and nouveau_loads(kernel):
        write("module/nouveau/initstate", "live")
        bind(machine, "nouveau")
    elif secure and not mok.accepts(kernel, "nvidia"):
        print("Loading of module with unavailable key is rejected")
    elif machine["gpus"] and (module := nvidia_module(kernel)):
        load_nvidia(*module, len(machine["gpus"]))
        bind(machine, "nvidia")

    for name, target in {
        "pci": "/sys/bus/pci/devices",
        "module": "/sys/module",
        "firmware": "/sys/firmware",
        "kernel": "/sys/kernel",
        "cpuinfo": "/proc/cpuinfo",
        "driver": "/proc/driver",
        "cmdline": "/proc/cmdline",
        "osrelease": "/proc/sys/kernel/osrelease",
        "boot_id": "/proc/sys/kernel/random/boot_id",
    }.items():
        subprocess.run(["mount", "--bind", RUN / name, target], check=True)


if __name__ == "__main__":
    main()
