"""The driver in memory, with its libraries, device nodes and daemons."""

from collections.abc import Mapping
from dataclasses import dataclass

from provisioner.components.driver.probe.libraries import version_of
from provisioner.model.kernel_module import Module, loaded_module
from provisioner.model.reply import Raw
from provisioner.model.unit import Unit, parse_unit


@dataclass(frozen=True)
class Libraries:
    """The files that the loader resolves."""

    nvml: str | None
    cuda: str | None
    owners: Mapping[str, str]  # each file's package, which is asked only if their versions differ


@dataclass(frozen=True)
class DeviceNode:
    mode: int
    user: int
    group: int
    is_folder: bool
    major: int | None


@dataclass(frozen=True)
class Devices:
    nodes: Mapping[str, DeviceNode]  # those that exist
    unlinked: tuple[str, ...]  # those with no link in /dev/char
    uvm_loaded: bool
    uvm_major: int | None
    uvm_loader: str | None  # the file that loads nvidia_uvm at boot
    file_mode: int | None  # that the loaded module gives to its nodes
    setuid_helper: bool  # nvidia-modprobe, through which any process on the host can load it


@dataclass(frozen=True)
class Building:
    """What decides how a module is built on systems with dnf, and for which kernels."""

    drop_in: str = ""  # the text of our file that points DKMS at `script`
    script: str = ""  # the text of our file that enables a kernel's own compiler
    foreign_configs: tuple[str, ...] = ()  # other people's files that choose DKMS's compiler
    releasever: str = ""  # the release that dnf is told to follow in place of the installed one


@dataclass(frozen=True)
class DriverFacts:
    loaded: Module | None
    library: str | None  # the version of the installed driver, as its NVML library has it
    has_smi: bool
    has_uninstaller: bool
    kernel_log: str
    persistenced: Unit | None
    fabric_manager: Unit | None
    libraries: Libraries | None = None
    devices: Devices | None = None  # only while the driver is loaded
    building: Building = Building()


def _libraries(driver: Raw) -> Libraries | None:
    if driver["cuda_libraries"] is None:  # in facts that the first release saved
        return None
    nvml = next(iter(driver["libraries"]), None)
    cuda = next(iter(driver["cuda_libraries"]), None)
    return Libraries(nvml, cuda, driver["library_owners"])


def _installed_version(driver: Raw, loaded: str | None) -> str | None:
    """The version of the NVML that the loader finds, unless that is a stray beside the driver's."""
    paths = [path for path in driver["libraries"] if version_of(path)]
    if not paths:
        return None
    resolved = version_of(paths[0])
    owners = driver["library_owners"]
    if resolved == loaded or owners.get(paths[0]):
        return resolved
    others = [path for path in owners if "libnvidia-ml" in path and version_of(path)]
    packaged = [version_of(path) for path in others if owners[path]]
    # No package owns a runfile's libraries. There, the module and libcuda outvote the stray.
    cuda = driver["cuda_libraries"]
    if (
        not packaged
        and cuda
        and version_of(cuda[0]) == loaded
        and loaded in map(version_of, others)
    ):
        return loaded
    return packaged[0] if packaged else resolved


def _devices(raw: Raw) -> Devices | None:
    if not raw:
        return None
    nodes = {path: DeviceNode(**node) for path, node in raw["nodes"].items()}
    return Devices(**{**raw, "nodes": nodes, "unlinked": tuple(raw["unlinked"])})


def _building(raw: Raw | None) -> Building:
    if not raw:  # in facts that an earlier release saved
        return Building()
    return Building(
        raw["drop_in"] or "", raw["script"] or "", tuple(raw["foreign_configs"]), raw["releasever"]
    )


def parse_driver(reply: Raw) -> DriverFacts:
    raw = reply["driver"]
    loaded = loaded_module(raw["loaded"])
    return DriverFacts(
        loaded=loaded,
        library=_installed_version(raw, loaded.version if loaded else None),
        libraries=_libraries(raw),
        devices=_devices(reply["devices"]),
        building=_building(reply.get("building")),
        has_smi=bool(raw["smi"]),
        has_uninstaller=raw["uninstaller"],
        kernel_log=raw["kernel_log"],
        persistenced=parse_unit(raw["persistenced"]) if "Id" in raw["persistenced"] else None,
        fabric_manager=parse_unit(raw["fabric_manager"]) if raw["fabric_manager"] else None,
    )
