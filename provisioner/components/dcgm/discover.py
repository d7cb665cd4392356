"""The settings that describe a DCGM that someone has set up by hand."""

from provisioner.components.dcgm import names
from provisioner.components.dcgm.probe import UNITS
from provisioner.components.facts import Facts
from provisioner.packaging.versions import branch


def settings(facts: Facts) -> dict[str, bool]:
    """Only what is so complete that `apply` would add nothing to it."""
    if not (facts.dcgm and facts.driver.library):
        return {}
    installed = facts.packages.installed
    variants = names.variants(branch(facts.driver.library), (gpu.device for gpu in facts.gpus.pci))
    has_packages = names.VERSION_3 in installed or installed.keys() >= {names.CORE, *variants}
    running, at_boot = facts.gpus.users.values(), facts.dcgm.at_boot
    if not (has_packages and "nv-hostengine" in running and at_boot & set(UNITS["engine"])):
        return {}
    if "dcgm-exporter" in running and at_boot & set(UNITS["exporter"]):
        return {"dcgm.enabled": True, "dcgm.exporter": True}
    return {"dcgm.enabled": True}
