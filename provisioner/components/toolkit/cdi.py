"""A CDI spec names the driver's libraries, and goes stale with every change of driver."""

from collections.abc import Iterator

from provisioner.components.facts import Facts
from provisioner.components.node import Node
from provisioner.components.toolkit.config import setting
from provisioner.components.toolkit.fixes import WriteCdiSpecs
from provisioner.model.finding import Finding
from provisioner.packaging.versions import numbers, upstream


def assess(node: Node, facts: Facts) -> Iterator[Finding]:
    toolkit = facts.packages.installed.get("nvidia-container-toolkit-base")
    version = facts.driver.library
    specs = facts.passthrough.specs
    if node.toolkit.owner != "host" or not (toolkit and version and facts.gpus.answering):
        return
    stale = tuple(path for path, versions in specs.items() if versions not in ([], [version]))
    if stale:
        summary = f"{', '.join(stale)} is not for driver {version}, so containers fail to start"
        fix = WriteCdiSpecs(stale, version)
        yield Finding("toolkit.cdi_spec", summary, "stale", version, fix=fix)
    elif facts.driver_extras and (outdated := facts.driver_extras.outdated_specs):
        summary = f"{', '.join(outdated)} was written while the driver had other extras"
        fix = WriteCdiSpecs(outdated, version, force=True)
        yield Finding("toolkit.cdi_spec", summary, "other extras", version, fix=fix)
    elif not specs and (node.hosts_virtual_machines or _cdi_mode_needs_spec(facts)):
        # From 1.18, the toolkit writes this one again at every boot and driver change.
        folder = "/var/run" if numbers(upstream(toolkit)) >= (1, 18) else "/etc"
        fix = WriteCdiSpecs((f"{folder}/cdi/nvidia.yaml",), version)
        yield Finding("toolkit.cdi_spec", "the GPUs have no CDI spec", "none", version, fix=fix)


def _cdi_mode_needs_spec(facts: Facts) -> bool:
    """In this mode the toolkit needs a spec, unless a device plugin writes its own."""
    mode: object = setting(facts.toolkit.config or {}, "nvidia-container-runtime.mode")
    has_own = facts.toolkit.files is not None and facts.toolkit.files.plugin_uses_cdi
    return mode == "cdi" and not has_own
