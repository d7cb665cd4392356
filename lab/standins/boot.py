#!/usr/bin/python3 -B
"""Does at each start what firmware, GRUB, the initramfs and udev would, and mounts the result."""

import re
import subprocess
import uuid
from pathlib import Path
from typing import Any

import devices
import faults
import kernel_log
import loading
import mok
import peermem
from kernel_log import log
from machine import NO_FIRMWARE, RUN, hardware, is_redhat, output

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
    flags = "vmx" if is_intel else "svm"
    # A kubelet does not start without the clock's speed.
    write(
        "cpuinfo",
        f"processor\t: 0\nvendor_id\t: {vendor}\ncpu MHz\t\t: 2000.000\nflags\t\t: {flags}",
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


def pci_device(address: str, vendor: str, device: str, kind: str, lost: bool = False) -> None:
    for name, value in (("vendor", vendor), ("device", device), ("class", kind)):
        write(f"pci/{address}/{name}", f"0x{value}")
    header = bytes.fromhex(vendor)[::-1] + bytes.fromhex(device)[::-1]
    write(f"pci/{address}/config", b"\xff" * 4 if lost else header)


def load_firmware(module: loading.Module, gpu: dict[str, Any]) -> None:
    """Without it, the open module loads and binds, and starts no GPU."""
    chip = "tu10x" if gpu["device"].startswith(("1e", "20")) else "ga10x"
    for name in (name for name in module.firmware if chip in name):
        if module.is_open and not Path("/lib/firmware", name).exists():
            log(f"nvidia {gpu['address']}: Direct firmware load for {name} failed with error -2")
            log(f"NVRM: GPU {gpu['address']}: RmInitAdapter failed! (0x61:0x56:1770)")
            NO_FIRMWARE.touch()


def load_nvidia(module: loading.Module, machine: dict[str, Any], kernel: str) -> None:
    params, remarks = loading.params(module)
    for remark in remarks:
        log(remark)
    if params is None:
        return
    write("driver/nvidia/params", params)
    version = module.version
    kind = "Open Kernel Module for x86_64" if module.is_open else "x86_64 Kernel Module"
    write("module/nvidia/version", version)
    write("driver/nvidia/version", f"NVRM version: NVIDIA UNIX {kind}  {version}  Release Build")
    log(f"NVRM: loading NVIDIA UNIX {kind}  {version}")
    bind(machine, "nvidia")
    devices.make_node("nvidiactl")
    if "CreateImexChannel0: 1" in params:
        Path("/dev/nvidia-caps-imex-channels").mkdir(exist_ok=True)
        devices.make_node("nvidia-caps-imex-channels/channel0")
    for index, gpu in enumerate(machine["gpus"]):
        devices.make_node(f"nvidia{index}")
        load_firmware(module, gpu)
    faults.strike_again(range(len(machine["gpus"])))
    loads_uvm, makes_nodes = loading.loads_uvm()
    if loads_uvm and devices.load_uvm(kernel) and makes_nodes:
        for name in devices.UVM_NODES:
            devices.make_node(name)
        devices.link_all()
    peermem.load_if_listed(kernel)
    subprocess.run(["systemctl", "start", "--no-block", "lab-gpu-bound.target"], check=True)
    # Debian's real nvidia-smi needs a real GPU.
    if Path("/usr/lib/nvidia/current/nvidia-smi").exists():
        Path("/usr/local/bin/nvidia-smi").symlink_to("/opt/lab/nvidia_smi.py")


def main() -> None:
    machine, kernel = hardware(), chosen_kernel()
    Path("/usr/local/bin/nvidia-smi").unlink(missing_ok=True)
    for folder in ("module", "driver", "firmware"):
        (RUN / folder).mkdir(parents=True, exist_ok=True)
    kernel_log.begin(kernel)
    faults.treat("boot", range(len(machine["gpus"])))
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

    devices.prepare()
    peermem.prepare()

    gpus = machine["gpus"]
    driver = loading.winner(kernel, arguments.split(), gpus[0]["device"]) if gpus else None
    if isinstance(driver, str):
        write(f"module/{driver}/initstate", "live")
        bind(machine, loading.RIVALS.get(driver, "vfio-pci"))
    elif driver and secure and not mok.accepts(kernel, "nvidia"):
        log("Loading of module with unavailable key is rejected")
    elif driver:
        load_nvidia(driver, machine, kernel)

    for name, target in {
        "pci": "/sys/bus/pci/devices",
        "module": "/sys/module",
        "firmware": "/sys/firmware",
        "kernel": "/sys/kernel",
        "cpuinfo": "/proc/cpuinfo",
        "driver": "/proc/driver",
        "devices": "/proc/devices",
        "cmdline": "/proc/cmdline",
        "osrelease": "/proc/sys/kernel/osrelease",
        "boot_id": "/proc/sys/kernel/random/boot_id",
    }.items():
        subprocess.run(["mount", "--bind", RUN / name, target], check=True)


if __name__ == "__main__":
    main()
