"""What is known about one node."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from provisioner.catalog.gpus import Flavor
from provisioner.catalog.systems import System, find
from provisioner.facts.cluster import Membership
from provisioner.facts.journal import Journal
from provisioner.facts.next_boot import NextBoot
from provisioner.facts.packages import Packages
from provisioner.facts.platform import Fabric, Firmware, Passthrough
from provisioner.facts.questions import Answer, Question, Unanswered
from provisioner.facts.signing import Signing
from provisioner.facts.userspace import Devices, Libraries, ToolkitFiles


@dataclass(frozen=True)
class PciGpu:
    address: str
    device: int
    on_bus: bool = True
    driver: str = ""  # the kernel driver that it is bound to


@dataclass(frozen=True)
class Gpu:
    """A GPU as nvidia-smi reports it. A value that it does not have is None."""

    index: int
    address: str | None
    name: str | None
    compute_capability: str | None
    persistence: bool | None
    mig: bool
    is_prohibited: bool = False  # by its compute mode


@dataclass(frozen=True)
class Smi:
    gpus: tuple[Gpu, ...] = ()
    error: str = ""
    failed: bool = False
    hung: bool = False
    cuda: str | None = None
    peer_to_peer: Mapping[tuple[int, int], str] | None = None
    mig_instances: Mapping[int, int] | None = None  # by the GPU's index, if any is in MIG mode
    mig_maker: str | None = None  # the file that makes instances at boot
    kernel_log: tuple[str, ...] = ()  # read if a GPU does not answer


@dataclass(frozen=True)
class Module:
    version: str
    flavor: Flavor
    dkms: bool = False
    signer: str = ""
    serial: int | None = None  # of the signer's certificate


@dataclass(frozen=True)
class Unit:
    active: bool
    state: str  # enabled, disabled, static, masked
    stale: bool  # its files changed since systemd read them
    command: str = ""
    failed: bool = False
    log: tuple[str, ...] = ()  # the last lines of its journal, if it has failed


@dataclass(frozen=True)
class Driver:
    loaded: Module | None
    library: str | None
    has_smi: bool
    has_uninstaller: bool
    kernel_log: str
    persistenced: Unit | None
    fabric_manager: Unit | None
    libraries: Libraries | None = None


@dataclass(frozen=True)
class Boot:
    running: str
    next: str
    takes_newest: bool  # whether a newly installed kernel would become the default
    headers: frozenset[str]  # the kernels that have them
    module: Module | None  # of the next kernel
    setup: NextBoot


@dataclass(frozen=True)
class Handlers:
    default: str
    options: Mapping[str, Mapping[str, Any]]


@dataclass(frozen=True)
class Runtime:
    kind: str
    unit: str
    version: tuple[int, ...]
    binary: str
    address: str
    config: str
    files: Mapping[str, Mapping[str, Any]]  # in the order of loading; private values are redacted
    effective: Mapping[str, Any]  # `containerd config dump`; empty for k0s
    live: Handlers | None  # the daemon is asked only once its files have an nvidia runtime
    error: str
    managed: bool
    configured: Handlers | None  # what the files say, for runtimes other than containerd and k0s
    in_flags: tuple[str, ...]  # keys that the unit's command line sets
    absent: frozenset[str] = frozenset()  # its handlers' programs that it would not find
    uses_cgroupfs: bool = False  # known for Docker only


@dataclass(frozen=True)
class OtherRuntime:
    """What is at the kubelet's endpoint, if that is no runtime whose files the tool knows."""

    address: str
    listens: bool
    live: Handlers | None
    absent: frozenset[str]


@dataclass(frozen=True)
class Subscription:
    registered: bool
    manage_repos: bool
    entitled: bool
    organisation: str | None
    release: str | None
    error: str


@dataclass(frozen=True)
class Lock:
    token: str
    owner: str
    remaining: int
    working: bool
    process: str = ""


@dataclass(frozen=True)
class Facts:
    os: str
    machine: str
    boot_id: str
    pci: tuple[PciGpu, ...]
    nvswitches: int
    nvlink5: bool
    rdma: bool
    smi: Smi
    gpu_users: Mapping[int, str]
    driver: Driver
    boot: Boot
    signing: Signing
    packages: Packages
    toolkit_config: Mapping[str, Any] | None  # None if it cannot be parsed
    runtimes: Mapping[str, Runtime]
    runtime_units: Mapping[str, Unit]
    absent_binaries: frozenset[str]  # NVIDIA runtimes that are configured, but not there
    kubelet_endpoint: str | None
    subscription: Subscription | None
    lock: Lock | None
    disrupted: bool  # by a run that did not see the node return to service
    journal: Journal = field(default_factory=Journal)
    kubelet_root: str | None = None  # of the running kubelet
    firmware: Firmware | None = None
    fabric: Fabric | None = None
    passthrough: Passthrough | None = None
    devices: Devices | None = None  # only while the driver is loaded
    toolkit_files: ToolkitFiles | None = None
    left_out_of_boot: frozenset[str] = frozenset()  # runtimes' units that nothing would start
    other_runtime: OtherRuntime | None = None
    cluster: Membership | None = None  # read only when a decision needs it
    answers: Mapping[str, Answer] = field(default_factory=dict)

    @property
    def system(self) -> System:
        if not (system := find(self.os)):
            raise LookupError(f"{self.os} is not supported")
        return system

    @property
    def may_be_serving(self) -> bool:
        """False for a node that cannot have pods or GPU jobs, whatever its cluster would say."""
        bundled = self.runtimes.keys() & {"k0s", "k3s", "rke2"}
        return self.kubelet_endpoint is not None or bool(bundled or self.smi.gpus or self.gpu_users)

    def ask(self, *questions: Question) -> list[Answer]:
        """The answers. If one is not known yet, the loop asks the node and assesses again."""
        if unknown := [question for question in questions if question.key not in self.answers]:
            raise Unanswered(unknown)
        return [self.answers[question.key] for question in questions]
