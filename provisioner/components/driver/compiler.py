"""A kernel that the system's gcc did not compile needs its own compiler for every DKMS build."""

from collections.abc import Iterator

from provisioner.components.driver.fixes import SetCompiler
from provisioner.components.driver.probe.building import SCRIPT
from provisioner.components.facts import Facts
from provisioner.components.node import Node
from provisioner.components.packages.families.dnf import Dnf
from provisioner.components.repositories.sources import find_offers
from provisioner.model.finding import Finding, PackageRequest, Refusal
from provisioner.packaging.questions import Transaction


def assess(node: Node, facts: Facts) -> Iterator[Finding]:
    release, building = facts.boot.next, facts.driver.building
    line = facts.distribution.kernel_line(release)
    if node.driver.owner != "host" or not (line and line.toolset) or building.foreign_configs:
        return
    module = facts.boot.module
    if module and not module.dkms:
        return
    summary = f"DKMS would not build for kernel {release} with its compiler, {line.toolset}"
    enables = f". /opt/rh/{line.toolset}/enable"
    is_set = f'build_environment="{SCRIPT}"' in building.drop_in.splitlines()
    if not is_set or _command(line.series, enables) not in building.script.splitlines():
        fix = SetCompiler(_command(line.series, enables))
        yield Finding("kernel.compiler", summary, "the system's gcc", line.toolset, fix=fix)
    if "dkms" in facts.packages.installed:
        yield from _outdated_dkms(node, facts, summary)


def _command(series: str, enables: str) -> str:
    """Other kernels on the node are still built for with the system's gcc."""
    return f'case "$kernelver" in {series}.*) {enables} ;; esac'


def _outdated_dkms(node: Node, facts: Facts, summary: str) -> Iterator[Finding]:
    package_family = Dnf(node, facts)
    if package_family.has_recent_dkms():
        return
    installed = f"dkms {facts.packages.installed['dkms']}"
    summary = (
        f"{summary}, since {installed} has no setting build_environment: 3.3 or later is needed"
    )
    try:
        offers, sources, _ = find_offers(node, facts, ("epel",), "dkms")
        request = PackageRequest(Transaction(package_family.dkms_for_toolset(offers)), sources)
    except Refusal as refusal:
        # The driver that is built keeps working, so this stops nothing else.
        yield Finding("kernel.compiler", f"{summary}\n{refusal}", installed, "a later dkms")
    else:
        yield Finding(
            "kernel.compiler", summary, installed, "a later dkms", package_request=request
        )
