"""Start, enter and stop the VM and its BMC. All that they listen on is loopback."""

import json
import os
import platform
import secrets
import shlex
import shutil
import socket
import subprocess
import sys
import time
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from pathlib import Path

import psutil

from lab.host import LabError, keygen, run
from lab.ports import reserved_port
from lab.systems import H100, System
from lab.vm import image

FOLDER = "vm"
TOOLS = ("qemu-system-x86_64", "qemu-img", "ipmi_sim", "ipmitool", "sgdisk", "mcopy", "mke2fs")
_FIRMWARE = Path("/usr/share/OVMF")
_BMC = """\
name "gpu01"
set_working_mc 0x20
startlan 1
  addr 127.0.0.1 {bmc}
  priv_limit admin
  allowed_auths_admin md5
  guid 0123456789abcdef0123456789abcdef
endlan
sol "tcp:127.0.0.1:{serial}" 115200
user 2 true "admin" "{password}" admin 10 md5
"""
_CONTROLLER = (
    "mc_setbmc 0x20\nmc_add 0x20 0 no-device-sdrs 0x23 9 8 0x9f 0x1291 0xf02\nmc_enable 0x20\n"
)


def unmet_need() -> str | None:
    missing = [tool for tool in TOOLS if not shutil.which(tool)]
    if missing or not _FIRMWARE.exists():
        return f"{', '.join(missing) or 'OVMF'} not found: run `lab/setup.sh vm`"
    return None if platform.machine() == "x86_64" else "the VM's disk can be built on x86_64 only"


@dataclass(frozen=True)
class Vm:
    folder: Path
    ports: dict[str, int]

    @classmethod
    def open(cls, folder: Path) -> "Vm":
        return cls(folder, json.loads((folder / FOLDER / "ports.json").read_text()))

    @property
    def addresses(self) -> dict[str, str]:
        return {"gpu01": "127.0.0.1"}

    def command(self, node: str, *argv: str) -> list[str]:
        if node not in self.addresses:
            raise LabError(f"no node {node} in this lab; it has gpu01")
        files = {"IdentityFile": "id_ed25519", "UserKnownHostsFile": "known_hosts"}
        options = [
            "BatchMode=yes",
            "ConnectTimeout=10",
            "ServerAliveInterval=5",
            "IdentitiesOnly=yes",
        ]
        options += [f"{name}={file}" for name, file in files.items()]
        return [
            *("env", "-C", str(self.folder), "ssh", "-F", "none", "-p", str(self.ports["ssh"])),
            *(word for option in options for word in ("-o", option)),
            *("lab@127.0.0.1", shlex.join(["sudo", *argv])),
        ]

    def await_boot(self, node: str) -> None:
        deadline = time.monotonic() + 400
        while time.monotonic() < deadline:
            command = self.command(node, "systemctl", "is-system-running", "--wait")
            state = subprocess.run(command, input="", capture_output=True, text=True)
            if state.stdout.strip() in ("running", "degraded"):
                return
            if not any("qemu" in process.name() for process in _processes(self.folder)):
                raise LabError(f"QEMU ended: {(self.folder / FOLDER / 'output.log').read_text()}")
            time.sleep(1)
        raise LabError(f"{node} did not boot; its console ends:\n{self.console()[-1500:]!r}")

    def console(self) -> bytes:
        """All that the machine has written to its serial port."""
        return (self.folder / FOLDER / "serial.log").read_bytes()

    def reset(self) -> None:
        """Press the reset button."""
        with socket.create_connection(("127.0.0.1", self.ports["monitor"])) as monitor:
            monitor.sendall(b"system_reset\n")
            time.sleep(1)

    def settings(self) -> dict[str, str]:
        """What the inventory needs beyond that of any lab, as YAML."""
        ipmi = f"address: 127.0.0.1, port: {self.ports['bmc']}, cipher_suite: 3, user: admin"
        ipmi += ", password: {file: vm/bmc_password}"
        return {
            "ssh": f"{{port: {self.ports['ssh']}}}",
            "secure_boot": f"{{console: {{ipmi: {{{ipmi}}}}}}}",
        }


def start(folder: Path, system: System) -> Vm:
    disk = image.prepare(system)
    # QEMU has the ports for itself by the time that the machine has booted.
    with ExitStack() as stack:
        ports = {
            name: stack.enter_context(reserved_port()) for name in ("ssh", "serial", "monitor")
        }
        vm = Vm(folder, ports | {"bmc": _free_udp_port()})
        _write_files(vm, disk)
        _start_programs(vm)
        time.sleep(1)
        vm.await_boot("gpu01")
    return vm


def _write_files(vm: Vm, disk: Path) -> None:
    folder, home, password = vm.folder, vm.folder / FOLDER, secrets.token_hex(8)
    (home / "seed").mkdir(parents=True)
    (home / "ports.json").write_text(json.dumps(vm.ports))
    (home / "bmc_password").write_text(password)
    (home / "lan.conf").write_text(_BMC.format(**vm.ports, password=password))
    (home / "bmc.emu").write_text(_CONTROLLER)
    host_key = keygen(home / "seed/host_key")
    (folder / "known_hosts").write_text(f"[127.0.0.1]:{vm.ports['ssh']} {host_key}")
    shutil.copy(folder / "id_ed25519.pub", home / "seed/authorized_keys")
    gpu = {**H100, "address": "0000:00:17.0"}  # where gpu.py puts it
    (home / "seed/hardware.json").write_text(json.dumps({"gpus": [gpu], "peers": 1}))
    run("mke2fs", "-qF", "-t", "ext4", "-d", home / "seed", home / "seed.raw", "4M")
    run("qemu-img", "create", "-qf", "qcow2", "-F", "raw", "-b", disk, home / "disk.qcow2")
    shutil.copy(_FIRMWARE / "OVMF_VARS_4M.ms.fd", home / "variables.fd")


def _start_programs(vm: Vm) -> None:
    home = vm.folder / FOLDER
    with (home / "output.log").open("w") as log:
        for argv in (
            [sys.executable, str(Path(__file__).with_name("gpu.py")), *_qemu(vm.ports)],
            ["ipmi_sim", "-n", "-c", "lan.conf", "-f", "bmc.emu", "-s", "."],
        ):
            subprocess.Popen(
                argv,
                cwd=home,
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                start_new_session=True,
            )


def stop(folder: Path) -> None:
    processes = _processes(folder)
    for process in processes:
        with suppress(psutil.Error):
            process.kill()
    psutil.wait_procs(processes, timeout=5)
    shutil.rmtree(folder / FOLDER)


def _processes(folder: Path) -> list[psutil.Process]:
    home = os.path.realpath(folder / FOLDER)
    return [
        process
        for process in psutil.process_iter(["cwd", "cmdline"])
        if process.info["cwd"] == home and {TOOLS[0], "ipmi_sim"} & {*process.info["cmdline"]}
    ]


def _free_udp_port() -> int:
    """It cannot be reserved, since a second socket on it could get the BMC's datagrams."""
    with socket.socket(type=socket.SOCK_DGRAM) as link:
        link.bind(("127.0.0.1", 0))
        port: int = link.getsockname()[1]
    return port


def _qemu(ports: dict[str, int]) -> list[str]:
    listen = "host=127.0.0.1,server=on,wait=off,port="
    return f"""{TOOLS[0]} -nodefaults -display none -smp 1 -m 1024 -cpu Nehalem -accel tcg
        -machine q35,smm=on,memory-backend=ram -object memory-backend-memfd,id=ram,size=1G,share=on
        -global driver=cfi.pflash01,property=secure,value=on
        -drive if=pflash,format=raw,readonly=on,file={_FIRMWARE}/OVMF_CODE_4M.ms.fd
        -drive if=pflash,format=raw,file=variables.fd
        -device intel-iommu,intremap=on -device virtio-rng-pci
        -drive if=none,id=root,cache=unsafe,file=disk.qcow2
        -device virtio-blk-pci,drive=root,bootindex=1
        -drive if=none,id=seed,format=raw,file=seed.raw -device virtio-blk-pci,drive=seed
        -netdev user,id=net,restrict=on,hostfwd=tcp:127.0.0.1:{ports["ssh"]}-:22
        -device virtio-net-pci,netdev=net,romfile=
        -chardev socket,id=serial,logfile=serial.log,{listen}{ports["serial"]}
        -serial chardev:serial
        -chardev socket,id=monitor,{listen}{ports["monitor"]} -monitor chardev:monitor
    """.split()
