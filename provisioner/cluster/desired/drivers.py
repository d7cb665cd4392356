"""The Operator's drivers: one for each OS, version, flavour and fabric mode."""

from collections import Counter
from dataclasses import dataclass

from provisioner.catalog import operator
from provisioner.cluster.merge import Document
from provisioner.components.kubernetes.settings import Cluster
from provisioner.components.node import Node
from provisioner.inventory.model import Inventory
from provisioner.packaging.distributions import VAULT_URL

LABEL = "provisioner/driver"


@dataclass(frozen=True)
class Pool:
    os: str
    version: str
    flavor: str
    socket: str  # Fabric Manager's, in partitioned mode
    vault: str  # the URL of Rocky's, if the headers are only there

    @property
    def vault_name(self) -> str:
        """It becomes a volume's name, which cannot have a dot."""
        return self.os.replace("-", "").replace(".", "") + "-vault-repos"

    def vault_file(self) -> dict[str, str]:
        minor = self.os.removeprefix("rocky-")
        key = f"file:///etc/pki/rpm-gpg/RPM-GPG-KEY-Rocky-{minor.split('.')[0]}"
        sections = [
            f"[vault-{minor}-{part.lower()}]\nname=Rocky {minor} vault {part}\n"
            f"baseurl={self.vault}/{minor}/{part}/$basearch/os/\n"
            f"gpgcheck=1\nenabled=1\ngpgkey={key.replace('Rocky-8', 'rockyofficial')}\n"
            for part in ("BaseOS", "AppStream")
        ]
        return {f"{self.os}-vault.repo": "\n".join(sections)}

    def settings(self, cluster: Cluster) -> Document:
        """What the chart's `driver` section and an NVIDIADriver have in common."""
        settings: Document = {"version": self.version} if self.version else {}
        if (
            self.flavor != "auto"
            and cluster.chart >= operator.KEYS_SINCE["driver.kernelModuleType"]
        ):
            settings["kernelModuleType"] = self.flavor
        elif self.flavor != "auto":
            settings["useOpenKernelModules"] = self.flavor == "open"
        if self.socket:
            settings["env"] = [
                {"name": "NVFM_CONFIG_FABRIC_MODE", "value": "1"},
                {"name": "NVFM_CONFIG_FM_CMD_UNIX_SOCKET_PATH", "value": self.socket},
            ]
        return settings

    def tag(self, cluster: Cluster) -> str | None:
        chart = cluster.operator.version or ""
        version = self.version or operator.tag("driver", chart)
        suffix = self.os and operator.driver_suffix(self.os, chart)
        return f"{version}-{suffix}" if version and suffix else None


def pool_of(node: Node) -> Pool:
    system, fabric = node.os or "", node.fabric_manager
    major, _, minor = system.removeprefix("rocky-").partition(".")
    is_old = system.startswith("rocky") and minor and int(minor) < operator.CURRENT_ROCKY[major]
    uses_vault = is_old if node.rocky.vault == "auto" else node.rocky.vault and "rocky" in system
    return Pool(
        system,
        node.driver.version,
        node.driver.flavor,
        fabric.socket if fabric.mode == "partitioned" else "",
        (node.repositories.rocky_vault.url or VAULT_URL) if uses_vault else "",
    )


def pools(inventory: Inventory) -> dict[Pool, str]:
    """With their names. Those omit the version if they can, so that an upgrade moves no node."""
    found = {pool_of(node) for node in inventory.serving if node.driver.owner == "operator"}
    ordered = sorted(found, key=repr)
    names = [
        (p.os or "gpu") + f"-{p.flavor}" * (p.flavor != "auto") + "-partitioned" * bool(p.socket)
        for p in ordered
    ]
    for extra in (lambda n: ordered[n].version, str):
        shared = Counter(names)
        names = [f"{name}-{extra(n)}" if shared[name] > 1 else name for n, name in enumerate(names)]
    return {pool: name.replace(".", "-") for pool, name in zip(ordered, names, strict=True)}
