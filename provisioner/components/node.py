"""The settings of a node. docs/inventory.md describes each one."""

import hashlib
import json
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Annotated, Literal

from pydantic import Field

from provisioner.catalog.operator import K0S_KUBELET_ROOT, KUBELET_ROOT
from provisioner.inventory import values
from provisioner.inventory.cluster import Cluster, Kubernetes
from provisioner.inventory.errors import Location, Problem
from provisioner.inventory.firmware import FabricManager, Kernel, SecureBoot
from provisioner.inventory.rollout import Drift, Rollout
from provisioner.inventory.secrets import Secret
from provisioner.inventory.section import Section
from provisioner.inventory.values import Lowered

VERSION = 1


class Ssh(Section):
    user: values.User | None = None
    port: Annotated[int, Field(ge=1, le=65535)] | None = None
    key_file: values.LocalPath | None = None
    bastion: values.Bastion | None = None
    known_hosts_file: values.LocalPath | None = None
    become_password: Secret | None = None


class ExecutionNode(Section):
    ssh: values.Bastion | None = None
    receptor: values.Domain | None = None
    socket: values.LocalPath | None = None
    work_type: values.Domain = "ansible-runner"

    @property
    def name(self) -> str | None:
        return self.ssh or self.receptor


class Gpus(Section):
    count: Annotated[int, Field(ge=1)] | None = None
    model: values.Words | None = None
    min_cuda: values.Decimal | None = None
    min_compute_capability: values.Decimal | None = None
    peer_to_peer: bool = False


class Driver(Section):
    owner: Annotated[Literal["host", "operator", "guest", "external"], Lowered] = "host"
    version: values.DriverVersion = ""
    source: Annotated[Literal["auto", "distro", "nvidia"], Lowered] = "auto"
    flavor: Annotated[Literal["auto", "open", "proprietary"], Lowered] = "auto"
    modules: Annotated[Literal["auto", "prebuilt", "dkms"], Lowered] = "auto"


class Toolkit(Section):
    owner: Annotated[Literal["host", "operator", "none"], Lowered] = "host"
    version: values.ToolkitVersion | None = None
    refuse_env_requests: bool | None = None


class Runtime(Section):
    kind: Annotated[
        Literal["auto", "containerd", "k0s", "k3s", "rke2", "docker", "crio", "none"], Lowered
    ] = "auto"
    default: bool | None = None
    kubelet_root: values.NodePath | None = None


class Repository(Section):
    url: values.RepositoryUrl | None = None
    key: values.SigningKey | None = None


class Repositories(Section):
    distro: Repository = Repository()
    cuda: Repository = Repository()
    toolkit: Repository = Repository()
    epel: Repository = Repository()
    rocky_vault: Repository = Repository()


class Proxy(Section):
    url: values.ProxyUrl | None = None
    no_proxy: tuple[values.Domain, ...] = ()
    username: values.Login | None = None
    password: Secret | None = None


class Rhel(Section):
    org: values.Login | None = None
    activation_key: Secret | None = None
    username: values.Login | None = None
    password: Secret | None = None
    release: values.Minor | None = None


class Rocky(Section):
    vault: values.Switch = "auto"


class Settings(Section):
    """What `defaults`, a group or a node may say."""

    managed: bool = True
    address: values.Host | None = None
    os: Annotated[values.SystemName, Lowered] | None = None
    ssh: Ssh = Ssh()
    execution_node: ExecutionNode = ExecutionNode()
    gpus: Gpus = Gpus()
    driver: Driver = Driver()
    persistence: bool = True
    toolkit: Toolkit = Toolkit()
    runtime: Runtime = Runtime()
    pin: bool = True
    kernel: Kernel = Kernel()
    secure_boot: SecureBoot = SecureBoot()
    fabric_manager: FabricManager = FabricManager()
    reboot_timeout: values.Duration = "30m"
    repositories: Repositories = Repositories()
    ca_file: values.Certificates | None = None
    proxy: Proxy = Proxy()
    rhel: Rhel = Rhel()
    rocky: Rocky = Rocky()
    kubernetes: Kubernetes = Kubernetes()


class Node(Settings):
    name: str = Field(exclude=True)
    group: tuple[str, ...] = ()
    cluster: Cluster | None = Field(default=None, exclude=True)

    @property
    def sandbox(self) -> str:
        return self.cluster.sandbox if self.cluster else "none"

    @property
    def hosts_virtual_machines(self) -> bool:
        return self.sandbox == "kubevirt"

    @property
    def node_name(self) -> str:
        """As Kubernetes knows it."""
        return self.kubernetes.node_name or self.name.lower()

    @property
    def kubelet_root(self) -> str:
        usual = K0S_KUBELET_ROOT if self.runtime.kind == "k0s" else KUBELET_ROOT
        return self.runtime.kubelet_root or usual

    @property
    def intent(self) -> str:
        """A digest of what the node is to be, and not of how it or its packages are reached."""
        sections = {
            "driver",
            "persistence",
            "toolkit",
            "runtime",
            "pin",
            "kernel",
            "fabric_manager",
        }
        stated = self.model_dump(mode="json", include=sections, exclude_defaults=True)
        certificate = self.secure_boot.signing.certificate
        mirrors = [repository.url for _, repository in self.repositories]
        more = [
            self.sandbox,
            self.rhel.release,
            self.rocky.vault,
            certificate and certificate.content,
        ]
        return hashlib.sha256(
            json.dumps([stated, mirrors, more], sort_keys=True).encode()
        ).hexdigest()

    def with_owner_defaults(self) -> "Node":
        """The defaults that depend on who owns the driver, and on the cluster's sandbox."""
        off = {"persistence", "pin"} if self.driver.owner != "host" else set()
        update: dict[str, object] = {}
        if self.hosts_virtual_machines:
            off.add("persistence")
            if self.kernel.iommu is None:
                update["kernel"] = self.kernel.model_copy(update={"iommu": True})
        owner = {"operator": "operator", "guest": "none"}.get(self.driver.owner)
        if owner and "owner" not in self.toolkit.model_fields_set:
            update["toolkit"] = self.toolkit.model_copy(update={"owner": owner})
        return self.model_copy(update=update | dict.fromkeys(off - self.model_fields_set, False))


@dataclass(frozen=True)
class Inventory:
    nodes: dict[str, Node]
    rollout: Rollout
    digest: str
    cluster: Cluster | None = None
    warnings: tuple[Problem, ...] = ()
    line_of: Callable[[Location], int] = lambda _: 0
    drift: Drift = field(default_factory=Drift)
    origin: Callable[[str, tuple[str, ...]], Location | None] = lambda *_: None

    @property
    def managed(self) -> list[Node]:
        return [node for node in self.nodes.values() if node.managed]

    @property
    def serving(self) -> list[Node]:
        """The nodes whose GPUs are for the cluster."""
        return [node for node in self.nodes.values() if not node.kubernetes.exclude]
