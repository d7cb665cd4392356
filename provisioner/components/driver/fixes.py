"""What the driver role can be asked to do."""

from dataclasses import dataclass
from typing import Self

from provisioner.model.fix import Fix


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
