"""The Operator's drivers: one for each OS, version, flavour and fabric mode."""

import re
from collections import Counter
from dataclasses import dataclass

from provisioner.catalog import operator
from provisioner.cluster.merge import Document, dig
from provisioner.components.kubernetes.cluster_settings import Cluster
from provisioner.components.node import Node
from provisioner.components.repositories.vault import needs_vault
from provisioner.inventory.model import Inventory
from provisioner.packaging.distributions import ROCKY_VAULT_URL

_FABRIC_MODE = "NVFM_CONFIG_FABRIC_MODE"
_FABRIC_SOCKET = "NVFM_CONFIG_FM_CMD_UNIX_SOCKET_PATH"
_VAULT_SUFFIX = "-vault-repos"


@dataclass(frozen=True)
class Pool:
    """The nodes that can share one driver."""

    os: str
    version: str
    flavor: str
    socket: str  # Fabric Manager's socket in partitioned mode, or empty
    vault: str  # the URL of Rocky's vault if the kernel headers are only there, or empty

    @property
    def short_name(self) -> str:
        name = self.os or "gpu"
        if self.flavor != "auto":
            name += f"-{self.flavor}"
        if self.socket:
            name += "-partitioned"
        return as_name(name)

    @property
    def vault_name(self) -> str:
        """The name of the ConfigMap. It becomes a volume's name, which cannot have a dot."""
        return self.os.replace("-", "").replace(".", "") + _VAULT_SUFFIX

    def vault_file(self) -> dict[str, str]:
        """The ConfigMap's data: a .repo file for the driver's container."""
        release = self.os.removeprefix("rocky-")
        major = release.partition(".")[0]
        key = "rockyofficial" if major == "8" else f"Rocky-{major}"
        sections = [
            f"[vault-{release}-{part.lower()}]\nname=Rocky {release} vault {part}\n"
            f"baseurl={self.vault}/{release}/{part}/$basearch/os/\n"
            f"gpgcheck=1\nenabled=1\ngpgkey=file:///etc/pki/rpm-gpg/RPM-GPG-KEY-{key}\n"
            for part in ("BaseOS", "AppStream")
        ]
        return {f"{self.os}-vault.repo": "\n".join(sections)}

    def settings(self, cluster: Cluster) -> Document:
        """What the chart's `driver` section and an NVIDIADriver have in common."""
        settings: Document = {"version": self.version} if self.version else {}
        if self.flavor != "auto":
            if cluster.chart >= operator.KEYS_SINCE["driver.kernelModuleType"]:
                settings["kernelModuleType"] = self.flavor
            else:
                settings["useOpenKernelModules"] = self.flavor == "open"
        if self.socket:
            settings["env"] = [
                {"name": _FABRIC_MODE, "value": "1"},
                {"name": _FABRIC_SOCKET, "value": self.socket},
            ]
        return settings

    def chart_settings(self, cluster: Cluster) -> Document:
        """The values under `driver`, where the chart's own driver serves this pool."""
        vault = {"repoConfig": {"configMapName": self.vault_name}} if self.vault else {}
        return self.settings(cluster) | vault

    def is_served_by(self, spec: Document, shared: Document) -> bool:
        """Whether an NVIDIADriver has what sets this pool apart. `shared` is for all pools."""
        variables = {entry["name"]: entry.get("value") for entry in _fabric_variables(spec)}
        flavor = _flavor_of(shared) if self.flavor == "auto" else self.flavor
        if flavor == "proprietary" and "kernelModuleType" not in spec:
            flavor = "auto"  # Before v25.3, the two are the same.
        return (
            self.version in ("", spec.get("version"))
            and flavor == _flavor_of(spec)
            and variables.get(_FABRIC_SOCKET, "") == self.socket
            and _vault_of(spec) == (self.vault_name if self.vault else "")
        )

    def tag(self, cluster: Cluster) -> str | None:
        """The tag of the driver's image, if it can be told from the inventory."""
        chart = cluster.operator.version or ""
        version = self.version or operator.tag("driver", chart)
        suffix = operator.driver_suffix(self.os, chart) if self.os else None
        return f"{version}-{suffix}" if version and suffix else None


def _flavor_of(spec: Document) -> str:
    return "open" if spec.get("useOpenKernelModules") else str(spec.get("kernelModuleType", "auto"))


def _fabric_variables(spec: Document) -> list[Document]:
    return [
        each for each in spec.get("env") or () if each["name"] in (_FABRIC_MODE, _FABRIC_SOCKET)
    ]


def repository_file_of(spec: Document) -> str:
    """The name of the ConfigMap with repositories that a driver mounts, if it mounts one."""
    return str(dig(spec, "repoConfig", "name") or dig(spec, "repoConfig", "configMapName") or "")


def _vault_of(spec: Document) -> str:
    name = repository_file_of(spec)
    return name if name.endswith(_VAULT_SUFFIX) else ""


def as_chart_settings(spec: Document, shared: Document) -> Document:
    """The values under `driver` that keep the chart's NVIDIADriver as it is."""
    settings = {"version": spec.get("version")}
    if spec.get("kernelModuleType", "auto") != "auto":
        settings["kernelModuleType"] = spec["kernelModuleType"]
    if variables := _fabric_variables(spec):
        settings["env"] = variables
    if vault := _vault_of(spec):
        settings["repoConfig"] = {"configMapName": vault}
    if not can_become(spec, shared):
        settings["usePrecompiled"] = bool(spec.get("usePrecompiled"))
        settings["nvidiaDriverCRD"] = {"driverType": spec.get("driverType", "gpu")}
    return settings


def can_become(spec: Document, section: Document) -> bool:
    """Whether an NVIDIADriver's immutable fields are as the values under `driver` have them."""
    driver_type = dig(section, "nvidiaDriverCRD", "driverType") or "gpu"
    is_as_precompiled = bool(spec.get("usePrecompiled")) == bool(section.get("usePrecompiled"))
    return is_as_precompiled and spec.get("driverType", "gpu") == driver_type


def pool_of(node: Node) -> Pool:
    fabric = node.fabric_manager
    vault_url = node.repositories.rocky_vault.url or ROCKY_VAULT_URL
    return Pool(
        os=node.os or "",
        version=node.driver.version,
        flavor=node.driver.flavor,
        socket=fabric.socket if fabric.mode == "partitioned" else "",
        vault=vault_url if needs_vault(node) else "",
    )


def pools(inventory: Inventory) -> dict[Pool, str]:
    """Each pool with its name.

    A name has the version only where two would be alike without it, so that a new version for a
    whole OS renames nothing.
    """
    found = {pool_of(node) for node in inventory.serving if node.driver.owner == "operator"}
    ordered = sorted(found, key=repr)
    names = [pool.short_name for pool in ordered]
    names = _tell_apart(names, [pool.version for pool in ordered])
    names = _tell_apart(names, [str(index) for index in range(len(ordered))])
    return {pool: as_name(name) for pool, name in zip(ordered, names, strict=True)}


def as_name(text: str) -> str:
    """As part of an object's name."""
    return re.sub(r"[^a-z0-9]", "-", text.lower())


def _tell_apart(names: list[str], suffixes: list[str]) -> list[str]:
    """Add its suffix to each name that occurs more than once."""
    counts = Counter(names)
    return [
        f"{name}-{suffix}" if counts[name] > 1 else name
        for name, suffix in zip(names, suffixes, strict=True)
    ]
