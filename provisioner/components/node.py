"""The settings of a node. Each component that has any has one line in `Settings`."""

import hashlib
import json
from typing import Annotated, Any

from pydantic import Field, InstanceOf

from provisioner.catalog.operator import K0S_KUBELET_ROOT, KUBELET_ROOT
from provisioner.components.connection.settings import ExecutionNode, Ssh
from provisioner.components.dcgm.settings import Dcgm
from provisioner.components.driver.settings import Driver
from provisioner.components.fabric_manager.settings import FabricManager
from provisioner.components.gpus.settings import Gpus
from provisioner.components.health.settings import Health
from provisioner.components.imex.settings import Domain, Imex
from provisioner.components.kernel.settings import Kernel
from provisioner.components.kubernetes.cluster_settings import Cluster
from provisioner.components.kubernetes.settings import Kubernetes
from provisioner.components.mig.settings import MigEntries
from provisioner.components.repositories.settings import AlmaLinux, Proxy, Repositories, Rocky
from provisioner.components.runtime.settings import Runtime
from provisioner.components.secure_boot.settings import SecureBoot
from provisioner.components.site import repair
from provisioner.components.site.settings import Checks, Packages
from provisioner.components.slurm.settings import SlurmOrOff
from provisioner.components.subscription.settings import Rhel
from provisioner.components.toolkit.settings import Toolkit
from provisioner.components.tuning.settings import Tuning
from provisioner.components.updates.wanted import Updates
from provisioner.model import values
from provisioner.model.labels import Labels
from provisioner.model.reviewed import ReviewedWork
from provisioner.model.section import NotIntent, Section, stated_intent
from provisioner.model.values import Lowered


class Settings(Section):
    """What `defaults`, a group or a node may say."""

    managed: Annotated[bool, NotIntent] = Field(
        default=True,
        description=(
            "Whether provisioner works on the node. `false` is for a node of the cluster that is "
            "never reached over SSH. See docs/cluster.md."
        ),
    )
    out_of_service: Annotated[values.Reason, NotIntent] = Field(
        default=None,
        description=(
            "Why the node is out of service, such as `RMA 4711`. It is then never contacted, and "
            "is no part of any budget. `false` puts it back. See docs/upgrades.md."
        ),
    )
    address: Annotated[values.Host | None, NotIntent] = Field(
        default=None,
        description="The node's host name or IP address. The default is the node's name.",
    )
    os: Annotated[Annotated[values.SystemName, Lowered] | None, NotIntent] = Field(
        default=None,
        description=(
            "The system that the node is expected to run, such as `ubuntu-24.04`, `debian-12`, "
            "`rhel-9` or `rocky-9.6`. A node that runs something else is not touched. `cluster "
            "render` and `mirror-list` use it too."
        ),
    )
    labels: Annotated[Labels, NotIntent] = Field(
        default={},
        description=(
            "Free text by name, such as `{rack: r12}`, for `--limit` and for the shape of a "
            "rollout. `null` takes back a label of an earlier layer. See docs/rollouts.md."
        ),
    )
    ssh: Annotated[Ssh, NotIntent] = Ssh()
    execution_node: Annotated[ExecutionNode, NotIntent] = ExecutionNode()
    gpus: Annotated[Gpus, NotIntent] = Gpus()
    health: Annotated[Health, NotIntent] = Health()
    driver: Driver = Driver()
    persistence: bool = Field(
        default=True,
        description=(
            "Whether the GPUs are kept in persistence mode. `false` turns it off. When the "
            "driver's owner is not `host`, the default is to leave it alone."
        ),
    )
    peer_memory: bool = Field(
        default=False,
        description=(
            "Whether to load nvidia-peermem, for GPUDirect RDMA. It needs OFED, which is verified "
            "and never installed. See docs/driver-options.md#peer-memory."
        ),
    )
    mig: MigEntries = Field(
        default=(),
        description=(
            "The MIG layout that the host gives its GPUs, now and at each boot, as a list of "
            "entries in mig-parted's format. A GPU that no entry names is left alone. See "
            "docs/mig.md."
        ),
    )
    tuning: Tuning = Tuning()
    toolkit: Toolkit = Toolkit()
    runtime: Runtime = Runtime()
    pin: bool = Field(
        default=True,
        description=(
            "Whether to hold the driver, its modules, the toolkit and the kernel at their "
            "versions. `false` releases the holds that provisioner placed, and is the default "
            "when the driver's owner is not `host`."
        ),
    )
    kernel: Kernel = Kernel()
    secure_boot: SecureBoot = SecureBoot()
    fabric_manager: FabricManager = FabricManager()
    imex: Imex = Imex()
    dcgm: Dcgm = Dcgm()
    reboot_timeout: Annotated[values.Duration, NotIntent] = Field(
        default="30m",
        description=(
            "How long to wait for the node to come back from a reboot, in `d`, `h`, `m` and `s`."
        ),
    )
    repositories: Repositories = Repositories()
    ca_file: Annotated[values.Certificates | None, NotIntent] = Field(
        default=None,
        description="The path of a file of extra certificate authorities, in PEM form.",
    )
    proxy: Annotated[Proxy, NotIntent] = Proxy()
    rhel: Rhel = Rhel()
    rocky: Rocky = Rocky()
    almalinux: AlmaLinux = AlmaLinux()
    packages: Packages = Field(
        default=(),
        description=(
            "Further packages to install from the node's repositories, by name. One that was "
            "installed for this setting is removed with its entry. See "
            "docs/site-checks.md#packages."
        ),
    )
    # What counts of it is added in `Node.intent`.
    checks: Annotated[Checks, NotIntent] = Field(
        default={},
        description=(
            "The site's own checks, by name. One that fails is the finding `site.NAME`. See "
            "docs/site-checks.md."
        ),
    )
    kubernetes: Annotated[Kubernetes, NotIntent] = Kubernetes()
    slurm: Annotated[SlurmOrOff, NotIntent] = Field(
        default=None,
        description=(
            "Has the node drained in Slurm before it is disrupted. A bare heading or `true` turns "
            "it on, and `false` turns it off. See docs/slurm.md."
        ),
        json_schema_extra={"type": ["object", "null", "boolean"]},
    )


class Node(Settings):
    """One node, with its layers of settings merged."""

    name: Annotated[str, NotIntent] = Field(exclude=True)
    group: Annotated[tuple[str, ...], NotIntent] = ()
    # Those of its groups that only the source of `nodes_from` has, such as one for each rack.
    source_only_groups: Annotated[frozenset[str], NotIntent] = Field(
        default=frozenset(), exclude=True
    )
    # The component whose role is converging this node alone, from someone's own playbook.
    only_component: str | None = Field(default=None, exclude=True)
    cluster: Annotated[Cluster | None, NotIntent] = Field(default=None, exclude=True)
    # Its settings are a role's variables, and so no other node is known.
    is_from_playbook: Annotated[bool, NotIntent] = Field(default=False, exclude=True)
    # The IMEX domain that it is in, with all of its members in the inventory.
    imex_domain: Annotated[InstanceOf[Domain] | None, NotIntent] = Field(default=None, exclude=True)
    # The inventory has a hook that runs before this node is disrupted.
    has_before_hook: Annotated[bool, NotIntent] = Field(default=False, exclude=True)
    # `init --discover` is describing it, so the probe also reads what no setting asks for.
    is_being_discovered: Annotated[bool, NotIntent] = Field(default=False, exclude=True)
    # What `--update` asks of it in this run.
    updates: Annotated[InstanceOf[Updates], NotIntent] = Field(default=Updates(), exclude=True)
    # Under `apply --plan`: the plan's id, and what it has for this node.
    plan_id: Annotated[str, NotIntent] = Field(default="", exclude=True)
    reviewed: Annotated[InstanceOf[ReviewedWork] | None, NotIntent] = Field(
        default=None, exclude=True
    )

    def __hash__(self) -> int:
        """Nodes are keys in every call to a fleet, and hashing all their settings is slow."""
        return hash(self.name)

    @property
    def defined_groups(self) -> tuple[str, ...]:
        """Those of its groups that the inventory has under `groups`."""
        return tuple(group for group in self.group if group not in self.source_only_groups)

    @property
    def sandbox(self) -> str:
        return self.cluster.sandbox if self.cluster else "none"

    @property
    def hosts_virtual_machines(self) -> bool:
        return self.sandbox == "kubevirt"

    @property
    def node_name(self) -> str:
        """The name of its Node object in Kubernetes."""
        return self.kubernetes.node_name or self.name.lower()

    @property
    def is_only_under_slurm(self) -> bool:
        """The inventory's cluster, if it has one, need not have a Node for it."""
        return self.slurm is not None and (self.kubernetes.exclude or not self.cluster)

    @property
    def route_digest(self) -> str:
        """A file name for the node. Two inventories may each have a gpu01, at different places."""
        route = [self.name, self.address, self.ssh.port, self.ssh.bastion, self.execution_node.name]
        return hashlib.sha256(json.dumps(route).encode()).hexdigest()[:16]

    @property
    def kubelet_root(self) -> str:
        usual = K0S_KUBELET_ROOT if self.runtime.kind == "k0s" else KUBELET_ROOT
        return self.runtime.kubelet_root or usual

    @property
    def intent(self) -> str:
        """A digest of what the node is to be. Every setting counts unless it is `NotIntent`.

        `remediate` leaves a node alone if this differs from the digest that `apply` last stored.
        A setting at its default is left out, so a new one changes no existing node's digest.
        """
        stated = stated_intent(self)
        if repairs := repair.intent(self.checks):
            stated["checks"] = repairs
        # The digests in nodes' journals hold these few apart from the rest, even at their
        # defaults. Another layout would change every digest.
        mirrors = [
            _pop_setting(stated, "repositories", name, "url")
            for name in ("distro", "cuda", "toolkit", "epel", "rocky_vault")
        ]
        _pop_setting(stated, "rhel", "release")
        _pop_setting(stated, "rocky", "vault")
        _pop_setting(stated, "secure_boot", "signing", "certificate")
        certificate = self.secure_boot.signing.certificate
        content = certificate.content if certificate else None
        others = [self.sandbox, self.rhel.release, self.rocky.vault, content]
        text = json.dumps([stated, mirrors, others], sort_keys=True)
        return hashlib.sha256(text.encode()).hexdigest()

    def with_driver_version(self, version: str) -> "Node":
        driver = self.driver.model_copy(update={"version": version})
        return self.model_copy(update={"driver": driver})

    def with_owner_defaults(self) -> "Node":
        """Applies the defaults that depend on who owns the driver, on the sandbox and on Slurm."""
        defaults: dict[str, object] = {}
        if self.driver.owner != "host":
            defaults["pin"] = False
        if self.driver.owner != "host" or self.hosts_virtual_machines:
            defaults["persistence"] = False
        update = {name: defaults[name] for name in defaults.keys() - self.model_fields_set}
        if self.hosts_virtual_machines and self.kernel.iommu is None:
            update["kernel"] = self.kernel.model_copy(update={"iommu": True})
        toolkit_owner = {"operator": "operator", "guest": "none"}.get(self.driver.owner)
        if toolkit_owner and "owner" not in self.toolkit.model_fields_set:
            update["toolkit"] = self.toolkit.model_copy(update={"owner": toolkit_owner})
        if self.slurm and self.cluster and "exclude" not in self.kubernetes.model_fields_set:
            update["kubernetes"] = self.kubernetes.model_copy(update={"exclude": True})
        return self.model_copy(update=update)


def _pop_setting(stated: dict[str, Any], first: str, *rest: str) -> Any:
    """Remove the value at this path, and the sections on the way that hold nothing else."""
    if not rest:
        return stated.pop(first, None)
    section = stated.pop(first, {})
    value = _pop_setting(section, *rest)
    if section:
        stated[first] = section
    return value
