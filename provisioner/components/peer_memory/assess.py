"""nvidia-peermem is loaded, now and at every boot. OFED is verified, and never installed."""

from collections.abc import Iterable, Iterator
from dataclasses import replace

from provisioner.components import advice
from provisioner.components.driver.staying import module_that_stays
from provisioner.components.facts import Facts
from provisioner.components.node import Node
from provisioner.components.peer_memory.facts import KernelSupport, PeerMemoryFacts
from provisioner.components.peer_memory.fixes import (
    LoadPeerMemory,
    RebuildPeerMemory,
    RemovePeerMemory,
)
from provisioner.components.secure_boot import trust
from provisioner.model.finding import Finding, Impact


def assess(node: Node, facts: Facts) -> Iterator[Finding]:
    found = facts.peer_memory
    if not node.peer_memory:
        if found:
            yield from _not_wanted(facts, found)
        return
    if not found or not found.kernels:
        summary = "these facts do not tell whether nvidia-peermem can be loaded"
        yield Finding("facts.incomplete", summary, blocks=True, unknown=True)
        return

    # The running kernel's files matter only if its module is to be loaded now.
    is_due_now = not found.is_loaded and _runs_installed_driver(node, facts)
    kernels = [facts.boot.running, facts.boot.next] if is_due_now else [facts.boot.next]
    obstacles = {
        release: obstacle
        for release in kernels
        if (obstacle := _obstacle(node, facts, found, release, found.kernels[release]))
    }
    yield from _with_one_rebuild(obstacles.values())
    kernels_without_fix = {release for release, each in obstacles.items() if not each.fix}
    if is_due_now and facts.boot.running not in kernels_without_fix:
        summary = advice.with_evidence("nvidia-peermem is not loaded: no GPUDirect RDMA", found.log)
        fix = LoadPeerMemory(now=True)
        yield Finding("peer_memory.not_loaded", summary, "not loaded", "loaded", fix=fix)
    elif not found.loader and facts.boot.next not in kernels_without_fix:
        summary = "nothing loads nvidia-peermem at boot"
        if found.has_unit:
            summary = "our unit that loads nvidia-peermem at boot is changed or disabled"
        fix = LoadPeerMemory(now=False)
        yield Finding("peer_memory.next_boot", summary, "not loaded at boot", "at boot", fix=fix)


def _with_one_rebuild(obstacles: Iterable[Finding]) -> Iterator[Finding]:
    """A pass builds for one kernel, and the next pass for the other."""
    has_rebuild = False
    for obstacle in obstacles:
        is_rebuild = isinstance(obstacle.fix, RebuildPeerMemory)
        yield replace(obstacle, fix=None) if is_rebuild and has_rebuild else obstacle
        has_rebuild = has_rebuild or is_rebuild


def _not_wanted(facts: Facts, found: PeerMemoryFacts) -> Iterator[Finding]:
    if found.has_unit:
        summary = "our unit still loads nvidia-peermem at boot, although peer_memory is off"
        yield Finding("peer_memory.unwanted", summary, "our unit", "none", fix=RemovePeerMemory())
    elif found.loader and not found.is_loaded and facts.driver.loaded:
        summary = f"{found.loader} asks for nvidia-peermem, which is not loaded: no GPUDirect RDMA"
        summary = advice.with_evidence(summary, found.log)
        yield Finding("peer_memory.not_loaded", summary, "not loaded", "loaded", "warning")


def _runs_installed_driver(node: Node, facts: Facts) -> bool:
    loaded = facts.driver.loaded
    if not loaded or loaded.version != facts.driver.library:
        return False
    return module_that_stays(node, facts) is not None


def _obstacle(
    node: Node, facts: Facts, found: PeerMemoryFacts, release: str, kernel: KernelSupport
) -> Finding | None:
    """Why the module cannot load on this kernel."""
    impact = Impact.AT_RISK if found.is_loaded else Impact.DRIFT
    if not kernel.has_interface:
        summary = (
            f"the RDMA modules of kernel {release} cannot take nvidia-peermem: install MLNX_OFED "
            "or DOCA-OFED for that kernel, then apply again"
        )
        return Finding("peer_memory.no_ofed", summary, release, "OFED", impact=impact)
    if not module_that_stays(node, facts):
        return None  # the driver's modules are about to be replaced
    is_refused = release == facts.boot.running and found.was_built_for_other_rdma
    if not kernel.has_module:
        cause = "is not installed"
    elif kernel.is_stub:
        cause = "was built without OFED, and is a stub that cannot load"
    elif is_refused:
        cause = "was built against other RDMA modules than the loaded ones"
    else:
        return None
    summary = f"nvidia-peermem for kernel {release} {cause}"
    finding = Finding("peer_memory.module", summary, release, "built against OFED", impact=impact)
    if remedy := _instead_of_rebuilding(node, facts, release, kernel):
        # The log also tells of refusals that have been mended since, so loading is worth a try.
        may_load = kernel.has_module and not kernel.is_stub
        fix = LoadPeerMemory(now=True) if may_load else None
        return replace(finding, summary=f"{summary}: {remedy}", fix=fix)
    return replace(finding, fix=RebuildPeerMemory(facts.driver.library or "", release))


def _instead_of_rebuilding(node: Node, facts: Facts, release: str, kernel: KernelSupport) -> str:
    """What a person has to do. It is empty if DKMS can build the module as it should be."""
    if node.driver.owner != "host":
        return "have the driver's owner build its modules again, with OFED installed"
    if not (facts.boot.module and facts.boot.module.dkms):
        return "prebuilt modules cannot be rebuilt, so set driver.modules: dkms"
    if release not in facts.boot.headers:
        return "install that kernel's headers, then apply again"
    if not kernel.can_build:
        return "install OFED's Module.symvers under /usr/src/ofa_kernel, then apply again"
    if trust.refuses_dkms(node, facts):
        return "Secure Boot would refuse a new build, so enroll the key that DKMS signs with"
    return ""
