"""What the driver role can be asked to do."""

from dataclasses import dataclass
from typing import Self

from provisioner.components.driver.probe.building import DROP_IN, SCRIPT
from provisioner.model.fix import Fix, file_diff


@dataclass(frozen=True)
class BuildModule(Fix):
    role = "driver"
    step = "build_module"
    prerequisite = True
    version: str
    kernel: str
    signer: str = ""  # the serial number, in hexadecimal, of the key that must sign it

    def summary(self) -> str:
        verb = "build and sign" if self.signer else "build"
        return f"{verb} the {self.version} module for kernel {self.kernel}"


@dataclass(frozen=True)
class SetCompiler(Fix):
    role = "driver"
    step = "set_compiler"
    # The packages of the same pass have DKMS build as they are installed.
    runs_first = True
    command: str  # for a shell, which knows the kernel as $kernelver

    def summary(self) -> str:
        return "have DKMS build with the kernel's own compiler"

    def diff(self) -> list[str]:
        return [
            *file_diff(SCRIPT, [self.command]),
            *file_diff(DROP_IN, [f'build_environment="{SCRIPT}"']),
        ]


@dataclass(frozen=True)
class CreateDevices(Fix):
    role = "driver"
    step = "create_devices"
    need_links: bool  # in /dev/char

    def merged(self, other: Self) -> Self:
        return self if self.need_links else other

    def summary(self) -> str:
        return "load nvidia_uvm and make the device nodes and their links, now and at every boot"

    def diff(self) -> list[str]:
        return [
            "+ /usr/local/sbin/provisioner-nvidia-devices",
            "+ provisioner-nvidia-devices.service",
        ]
