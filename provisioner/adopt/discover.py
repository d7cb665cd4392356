"""The settings that describe a running node as it is."""

from provisioner.adopt.compose import Flat
from provisioner.catalog import gpus
from provisioner.catalog.operator import KUBELET_ROOT
from provisioner.components.facts import Facts
from provisioner.components.toolkit.config import ENVIRONMENT, MOUNTS
from provisioner.packaging import catalog as packages
from provisioner.packaging import distributions
from provisioner.packaging.versions import branch


def kind(facts: Facts) -> str:
    """A name for a group of nodes like this one."""
    return (_model(facts) or "gpu").lower().replace(" ", "-")


def _model(facts: Facts) -> str | None:
    models = {gpus.model(gpu.device) for gpu in facts.gpus.pci}
    return models.pop() if len(models) == 1 else None


def settings(facts: Facts) -> Flat:
    found: Flat = {
        "os": facts.host.os,
        "gpus.count": len(facts.gpus.pci),
        "gpus.model": _model(facts),
    }
    found |= _driver(facts)
    config, owner = facts.toolkit.config or {}, found.get("driver.owner", "host")
    has_toolkit = packages.TOOLKIT[0] in facts.packages.installed
    if facts.driver.library and not has_toolkit:
        found["toolkit.owner"] = "none"
    elif has_toolkit and owner in ("host", "external"):
        refuses = config.get(ENVIRONMENT) is False and config.get(MOUNTS) is True
        found["toolkit.refuse_env_requests"] = refuses or None
        handlers = [runtime.live for runtime in facts.runtime.running.values() if runtime.live]
        found["runtime.default"] = any(live.default == "nvidia" for live in handlers) or None
        if facts.runtime.running and not any("nvidia" in live.options for live in handlers):
            found["runtime.kind"], found["runtime.default"] = "none", None
    if facts.runtime.kubelet_root not in (None, KUBELET_ROOT):
        found["runtime.kubelet_root"] = facts.runtime.kubelet_root
    fabric = facts.fabric_manager.settings if facts.fabric_manager else None
    if fabric and fabric.get("FABRIC_MODE", "0") != "0":
        socket = fabric.get("FM_CMD_UNIX_SOCKET_PATH")
        is_ours = fabric["FABRIC_MODE"] == "1" and socket
        partitioned: Flat = {"fabric_manager.mode": "partitioned", "fabric_manager.socket": socket}
        found |= partitioned if is_ours else {"fabric_manager.enabled": False}
    return {name: value for name, value in found.items() if value is not None}


def mirrors(facts: Facts) -> set[str]:
    """Where an earlier inventory pointed the node, in place of a vendor's own repository."""
    usual = (
        distributions.CUDA_URL,
        distributions.TOOLKIT_URL,
        distributions.EPEL_URL,
        distributions.VAULT_URL,
    )
    return {
        entry.uri
        for entry in facts.packages.sources
        if "/provisioner-" in entry.file and "/provisioner-distro" not in entry.file
        if not entry.uri.startswith(usual)
    }


def _driver(facts: Facts) -> Flat:
    driver = facts.driver
    if not driver.library:
        # A module that no library on the host goes with is a driver container's.
        return (
            {"driver.owner": "operator"}
            if driver.loaded
            else {"driver.version": gpus.STARTER_BRANCH}
        )
    found: Flat = {"driver.version": str(branch(driver.library))}
    is_packaged = any(packages.in_lockstep(*item) for item in facts.packages.installed.items())
    if driver.has_uninstaller or not is_packaged:
        return found | {"driver.owner": "external"}
    is_off = (
        any(gpu.persistence is False for gpu in facts.gpus.answering) or not driver.persistenced
    )
    return found | ({"persistence": False} if is_off else {})
