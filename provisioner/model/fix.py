"""The changes that the tool can make. A fix's fields are its role's variables."""

import json
from abc import ABC, abstractmethod
from dataclasses import asdict, dataclass
from itertools import groupby
from typing import Any, ClassVar, Self

from provisioner.facts.questions import Request
from provisioner.remote.actions import devices


@dataclass(frozen=True)
class Fix(ABC):
    role: ClassVar[str]
    # Later fixes build on this one, and wait while it is not permitted.
    prerequisite: ClassVar[bool] = False
    downloads: ClassVar[bool] = False

    def variables(self) -> dict[str, Any]:
        return {f"{self.role}_{name}": value for name, value in asdict(self).items()}

    def merged(self, other: Self) -> Self:
        """One fix that does the work of two for the same role."""
        if self != other:
            raise ValueError(f"two different fixes for the role {self.role}")
        return self

    @abstractmethod
    def summary(self) -> str: ...

    def diff(self) -> list[str]:
        return []


@dataclass(frozen=True)
class Setting:
    key: tuple[str, ...]
    value: Any


def _settings(path: str, settings: tuple[Setting, ...]) -> list[str]:
    """Only our keys, under their tables."""
    lines = []
    for table, members in groupby(settings, lambda setting: setting.key[:-1]):
        if table:
            lines.append(
                f"[{'.'.join(json.dumps(name) if '.' in name else name for name in table)}]"
            )
        lines += [f"{setting.key[-1]} = {json.dumps(setting.value)}" for setting in members]
    return _file(path, lines) if lines else []


def _file(path: str, lines: list[str]) -> list[str]:
    return [f"{path}:", *(f"+ {line}" for line in lines if line)]


@dataclass(frozen=True)
class Subscribe(Fix):
    role = "subscription"
    prerequisite = downloads = True
    registers: bool
    release: str

    def summary(self) -> str:
        start = "register with Red Hat, and turn on its" if self.registers else "refresh Red Hat's"
        return f"{start} repositories" + f", locked to {self.release}" * bool(self.release)


@dataclass(frozen=True)
class WriteRepositories(Fix):
    role = "repositories"
    prerequisite = downloads = True
    sources: tuple[dict[str, str], ...]

    def merged(self, other: Self) -> Self:
        by_name = {source["name"]: source for source in (*self.sources, *other.sources)}
        return type(self)(tuple(by_name[name] for name in sorted(by_name)))

    def summary(self) -> str:
        return "set up repositories: " + ", ".join(source["name"] for source in self.sources)

    def diff(self) -> list[str]:
        return [
            line
            for source in self.sources
            for line in (
                _file(source["path"], source["text"].splitlines())
                if source["text"]
                else [f"- {source['path']}"]
            )
        ]


@dataclass(frozen=True)
class RebuildInitramfs(Fix):
    role = "kernel"
    release: str
    blacklist: bool  # the rival drivers, first
    is_missing: bool

    def merged(self, other: Self) -> Self:
        blacklist = self.blacklist or other.blacklist
        return type(self)(self.release, blacklist, self.is_missing or other.is_missing)

    def summary(self) -> str:
        if self.blacklist:
            return "blacklist nouveau and nova_core, and rebuild the initramfs"
        return "rebuild the initramfs"


@dataclass(frozen=True)
class SetArguments(Fix):
    role = "arguments"
    release: str
    args: tuple[str, ...]
    iommu: tuple[str, ...]

    def summary(self) -> str:
        words = " ".join((*self.args, *self.iommu))
        return f"make our kernel arguments {words}" if words else "remove our kernel arguments"


@dataclass(frozen=True)
class SetHolds(Fix):
    role = "pins"
    hold: tuple[str, ...] = ()
    release: tuple[str, ...] = ()

    def merged(self, other: Self) -> Self:
        return type(self)(self.hold or other.hold, self.release or other.release)

    def summary(self) -> str:
        return "hold the GPU stack" if self.hold else "release our holds"

    def diff(self) -> list[str]:
        return [f"+ hold {name}" for name in self.hold] + [f"- hold {n}" for n in self.release]


@dataclass(frozen=True)
class Transact(Fix):
    role = "packages"
    prerequisite = downloads = True
    request: Request
    operations: tuple[str, ...]  # as simulated: `name=version` and `name-`
    hold: tuple[str, ...]
    owes_reboot: bool = False  # it removes a driver that stays loaded

    def summary(self) -> str:
        if not self.operations:
            return "finish the interrupted package transaction"
        removed = sum("=" not in operation for operation in self.operations)
        added = len(self.operations) - removed
        text = f"install {added} package{'s' * (added != 1)}"
        return (
            text
            + (f", remove {removed}" if removed else "")
            + (", hold the stack" * bool(self.hold))
        )

    def diff(self) -> list[str]:
        lines = [f"+ {x.replace('=', ' ')}" if "=" in x else f"- {x[:-1]}" for x in self.operations]
        lines += [f"~ stream nvidia-driver:{self.request.stream}"] * bool(self.request.stream)
        return [*(f"~ finish {name}" for name in self.request.finish), *lines]


@dataclass(frozen=True)
class BuildModule(Fix):
    role = "driver"
    prerequisite = True
    version: str
    kernel: str
    signer: str = ""  # the serial number, in hexadecimal, of the key that must sign it

    def summary(self) -> str:
        verb = "build and sign" if self.signer else "build"
        return f"{verb} the {self.version} module for kernel {self.kernel}"


@dataclass(frozen=True)
class SetSigningKey(Fix):
    role = "signing"
    prerequisite = True
    certificate: str = ""  # the fleet's, in base64

    def summary(self) -> str:
        return "give DKMS the fleet's key" if self.certificate else "create a key for DKMS"


@dataclass(frozen=True)
class StageKey(Fix):
    role = "mok"
    certificate: str

    def summary(self) -> str:
        return "stage the key for enrollment at the next boot"

    def merged(self, other: Self) -> Self:
        """Another key takes another pass."""
        return self


@dataclass(frozen=True)
class ConfigureToolkit(Fix):
    role = "toolkit"
    path: str
    settings: tuple[Setting, ...]

    def merged(self, other: Self) -> Self:
        return type(self)(self.path, (*self.settings, *other.settings))

    def summary(self) -> str:
        return "change the toolkit's settings"

    def diff(self) -> list[str]:
        return _settings(self.path, self.settings)


@dataclass(frozen=True)
class CreateDevices(Fix):
    role = "devices"
    need_links: bool  # in /dev/char

    def merged(self, other: Self) -> Self:
        return self if self.need_links else other

    def summary(self) -> str:
        return "load nvidia_uvm and make the device nodes and their links, now and at every boot"

    def diff(self) -> list[str]:
        return [f"+ {devices.SCRIPT}", f"+ {devices.UNIT}"]


@dataclass(frozen=True)
class SetPersistence(Fix):
    role = "persistence"
    command: str
    mode: str  # as nvidia-smi prints it
    enable: bool
    reload: bool

    def summary(self) -> str:
        state = "on" if self.mode == "Enabled" else "off"
        return f"have nvidia-persistenced run with persistence mode {state}"

    def diff(self) -> list[str]:
        return _file("nvidia-persistenced.service, in a drop-in", [f"ExecStart={self.command}"])


@dataclass(frozen=True)
class ConfigureFabric(Fix):
    role = "fabric"
    settings: dict[str, str]
    nvlink5: bool
    start: bool  # it cannot start before the driver is loaded
    reset: bool

    def summary(self) -> str:
        verb = "configure and start" if self.start else "configure"
        return f"{verb} Fabric Manager" + ", with a reset of the GPUs" * self.reset

    def diff(self) -> list[str]:
        return _file("fabricmanager.cfg", [f"{k}={v}" for k, v in self.settings.items()])


@dataclass(frozen=True)
class PreparePassthrough(Fix):
    role = "passthrough"
    specs: tuple[str, ...] = ()
    driver: str = ""
    units: tuple[str, ...] = ()

    def merged(self, other: Self) -> Self:
        driver = self.driver or other.driver
        return type(self)(self.specs or other.specs, driver, self.units or other.units)

    def summary(self) -> str:
        steps = [f"write {path}" for path in self.specs] + [f"turn off {u}" for u in self.units]
        return ", ".join(steps)


@dataclass(frozen=True)
class Daemon:
    """The runtime to restart, and what it must report afterwards."""

    kind: str
    unit: str
    binary: str
    config: str
    address: str
    default: str
    options: dict[str, Any]
    is_current: bool = False  # it already runs with all that the file is to say


@dataclass(frozen=True)
class ConfigureRuntime(Fix):
    role = "runtime"
    path: str
    settings: tuple[Setting, ...]
    daemon: Daemon

    def summary(self) -> str:
        if self.daemon.is_current:
            return "put the nvidia runtime back into the configuration"
        verb = "configure the nvidia runtime, and restart" if self.settings else "restart"
        return f"{verb} {self.daemon.unit.removesuffix('.service')}"

    def diff(self) -> list[str]:
        return _settings(self.path, self.settings)


@dataclass(frozen=True)
class Reboot(Fix):
    role = "reboot"
    boot_id: str  # of the boot to end
    timeout: int
    enrolls: str = ""  # a certificate, which is staged first and confirmed at the console

    def merged(self, other: Self) -> Self:
        return self if self.enrolls else other

    def summary(self) -> str:
        return "reboot" + ", and enroll the key at the console" * bool(self.enrolls)
