"""The NVML and CUDA libraries that the loader resolves are the driver's own."""

from collections.abc import Iterator

from provisioner.components import advice
from provisioner.components.driver.facts import Libraries
from provisioner.components.driver.probe.libraries import CUDA, NVML, version_of
from provisioner.components.facts import Facts
from provisioner.components.node import Node
from provisioner.model.finding import Finding
from provisioner.packaging.versions import numbers


def has_stray_nvml(facts: Facts) -> bool:
    found, installed = facts.driver.libraries, facts.driver.library
    return bool(installed and found and found.nvml and version_of(found.nvml) != installed)


def assess(node: Node, facts: Facts) -> Iterator[Finding]:
    found, installed = facts.driver.libraries, facts.driver.library
    if node.driver.owner not in ("host", "external") or not (found and found.nvml and installed):
        return
    if has_stray_nvml(facts):
        yield _stray(NVML, found.nvml, found, installed)
    if not found.cuda:
        owners = [name for path, name in found.owners.items() if "libcuda.so" in path and name]
        cure = advice.reinstall(facts, owners[0] if owners else "", "the driver's CUDA library")
        summary = (
            f"the loader finds no {CUDA} that users can read, so no CUDA program starts: {cure}"
        )
        yield Finding("driver.library_missing", summary, "none", installed)
    elif not _fits(found.cuda, installed):
        yield _stray(CUDA, found.cuda, found, installed)


def _fits(path: str, installed: str) -> bool:
    version = version_of(path)
    if version and "/compat" in path:
        # CUDA's forward compatibility package is meant to run on an older driver.
        return numbers(version) >= numbers(installed)
    return version == installed


def _stray(name: str, path: str, found: Libraries, installed: str) -> Finding:
    if package := found.owners.get(path):
        cure = f"It belongs to {package}: take its folder out of the loader's path"
    else:
        cure = "No package owns it: delete it"
    summary = (
        f"programs get {path} as {name}, which is not of driver {installed}. "
        f"{cure}, then run `ldconfig`"
    )
    # With the wrong NVML, nothing could verify the GPUs after a reboot or an upgrade.
    return Finding("driver.stray_library", summary, path, installed, forbids_reboot=name == NVML)
