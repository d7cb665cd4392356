"""The settings that describe a running node as it is."""

from provisioner.adopt.compose import FlatSettings
from provisioner.catalog import gpus
from provisioner.catalog.operator import KUBELET_ROOT
from provisioner.components.dcgm import discover as dcgm
from provisioner.components.driver_extras import discover as driver_extras
from provisioner.components.driver_options import discover as driver_options
from provisioner.components.facts import Facts
from provisioner.components.mig import discover as mig
from provisioner.components.peer_memory import discover as peer_memory
from provisioner.components.toolkit.config import ENVIRONMENT, MOUNTS
from provisioner.components.tuning import discover as tuning
from provisioner.packaging import catalog, distributions
from provisioner.packaging.versions import branch


def group_name(facts: Facts) -> str:
    """A name for a group of nodes like this one."""
    return (_model(facts) or "gpu").lower().replace(" ", "-")


def _model(facts: Facts) -> str | None:
    models = {gpus.model(gpu.device) for gpu in facts.gpus.pci}
    return models.pop() if len(models) == 1 else None


def settings(facts: Facts) -> FlatSettings:
    found: FlatSettings = {
        "os": facts.host.os,
        "gpus.count": len(facts.gpus.pci),
        "gpus.model": _model(facts),
    }
    found |= _driver(facts)
    found |= driver_options.settings(facts) | driver_extras.settings(facts)
    found |= peer_memory.settings(facts)
    found |= _toolkit(facts, driver_owner=found.get("driver.owner", "host"))
    if facts.runtime.kubelet_root not in (None, KUBELET_ROOT):
        found["runtime.kubelet_root"] = facts.runtime.kubelet_root
    found |= _fabric_manager(facts)
    found |= dcgm.settings(facts)
    # Left out, a package that an earlier inventory listed would be removed.
    found["packages"] = sorted(facts.site.our_installed_packages) or None
    found |= mig.settings(facts) | tuning.settings(facts)
    return {name: value for name, value in found.items() if value is not None}


def mirrors(facts: Facts) -> set[str]:
    """Where an earlier inventory pointed the node, in place of a vendor's own repository."""
    usual = (
        distributions.CUDA_URL,
        distributions.TOOLKIT_URL,
        distributions.EPEL_URL,
        distributions.ROCKY_VAULT_URL,
        distributions.ALMALINUX_VAULT_URL,
    )
    return {
        entry.uri
        for entry in facts.packages.sources
        if "/provisioner-" in entry.file and "/provisioner-distro" not in entry.file
        if not entry.uri.startswith(usual)
    }


def _driver(facts: Facts) -> FlatSettings:
    driver = facts.driver
    if not driver.library:
        if driver.loaded:
            # A module that no library on the host goes with is a driver container's.
            return {"driver.owner": "operator"}
        return {"driver.version": gpus.STARTER_BRANCH}
    found: FlatSettings = {"driver.version": str(branch(driver.library))}
    installed = facts.packages.installed.items()
    is_packaged = any(catalog.in_lockstep(name, version) for name, version in installed)
    if driver.has_uninstaller or not is_packaged:
        found["driver.owner"] = "external"
    elif not driver.persistenced or any(gpu.persistence is False for gpu in facts.gpus.answering):
        found["persistence"] = False
    return found


def _toolkit(facts: Facts, driver_owner: str) -> FlatSettings:
    if catalog.TOOLKIT[0] not in facts.packages.installed:
        return {"toolkit.owner": "none"} if facts.driver.library else {}
    if driver_owner == "operator":
        return {}
    found: FlatSettings = {}
    config = facts.toolkit.config or {}
    if config.get(ENVIRONMENT) is False and config.get(MOUNTS) is True:
        found["toolkit.refuse_env_requests"] = True
    live_configs = [runtime.live for runtime in facts.runtime.running.values() if runtime.live]
    if facts.runtime.running and not any("nvidia" in live.options for live in live_configs):
        found["runtime.kind"] = "none"
    elif any(live.default == "nvidia" for live in live_configs):
        found["runtime.default"] = True
    return found


def _fabric_manager(facts: Facts) -> FlatSettings:
    config = facts.fabric_manager.settings
    if not config or config.get("FABRIC_MODE", "0") == "0":
        return {}
    socket = config.get("FM_CMD_UNIX_SOCKET_PATH")
    if config["FABRIC_MODE"] == "1" and socket:
        return {"fabric_manager.mode": "partitioned", "fabric_manager.socket": socket}
    # No setting describes this setup, so `apply` must leave it alone.
    return {"fabric_manager.enabled": False}
