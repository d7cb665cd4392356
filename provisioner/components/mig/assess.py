"""Each GPU has the inventory's MIG layout now, and will have it after the next boot."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace

from provisioner.components.boot import reboot
from provisioner.components.facts import Facts
from provisioner.components.gpus.usage import expected_on_bus, has_lost_its_driver
from provisioner.components.mig import targets
from provisioner.components.mig.facts import Layout, MigFacts, MigGpu
from provisioner.components.mig.fixes import (
    GpuLayout,
    KeepMig,
    PartitionGpus,
    RefreshCdiSpecs,
    StartMonitors,
    described,
)
from provisioner.components.mig.probe import MANAGER
from provisioner.components.node import Node
from provisioner.model.finding import Disruption, Finding, Impact, Later


@dataclass
class _Work:
    """The GPUs that need something, by what they need."""

    unfit: list[GpuLayout] = field(default_factory=list)
    to_partition: list[GpuLayout] = field(default_factory=list)
    to_reboot: list[GpuLayout] = field(default_factory=list)
    to_record: list[GpuLayout] = field(default_factory=list)


def assess(node: Node, facts: Facts) -> Iterator[Finding | Later]:
    mig = facts.mig
    if mig and mig.stopped_units:
        stopped = ", ".join(mig.stopped_units)
        summary = f"a change of MIG layout was cut off, and has not started {stopped} again"
        yield Finding("mig.unfinished", summary, "stopped", "started", fix=StartMonitors())
    if node.mig and mig and mig.has_manager:
        summary = f"{MANAGER} partitions these GPUs at boot: disable it, or remove the setting mig"
        yield Finding("mig.other_owner", summary, MANAGER, "provisioner")
    elif node.mig and not facts.gpus.answering:
        yield Later(
            "give the GPUs their MIG layout, if they differ", Disruption.RESTART, mends=("mig.*",)
        )
    elif node.mig and (mig is None or mig.gpus is None):
        summary = "these facts do not tell the GPUs' MIG layouts"
        yield Finding("facts.incomplete", summary, blocks=True, unknown=True)
    elif mig and (node.mig or mig.ours or mig.boot_fault):
        yield from _judge(node, facts, mig)


def _judge(node: Node, facts: Facts, mig: MigFacts) -> Iterator[Finding]:
    answering = [gpu.address for gpu in facts.gpus.answering if gpu.address]
    unread = tuple(each for each in answering if mig.gpus is not None and each not in mig.gpus)
    if unread:
        summary = f"the MIG layout of GPU {', '.join(unread)} could not be read: {mig.error}"
        finding = Finding("mig.unread", summary, "unknown", "read", unknown=True, gpus=unread)
        yield _with_empty_gpus(finding, node, facts, mig)
        return
    work = _work(node, facts, mig)
    if refusal := _refusal(node, facts, work.unfit):
        yield _with_empty_gpus(refusal, node, facts, mig)
        return
    if node.mig and not targets.entries(node, facts):
        yield _unmatched(facts)
    yield from _next_boot(work.to_record, mig)
    if mig.ours and mig.has_other_maker and (maker := facts.gpus.smi.mig_maker):
        summary = f"{maker} makes MIG instances at boot too, and whichever runs first wins"
        yield Finding("mig.contested", summary, maker, "one owner", "warning")
    if work.to_partition:
        yield _differs(work.to_partition)
    elif work.to_reboot:
        summary = f"the MIG mode of GPU {_named(work.to_reboot)} changes at the next reboot"
        finding = Finding(
            "mig.pending",
            summary,
            "pending",
            "in effect",
            impact=_impact(work.to_reboot),
            gpus=_addresses(work.to_reboot),
        )
        yield reboot.when_safe(node, facts, finding)
    elif mig.stale_specs:
        yield _stale_specs(node, facts, mig.stale_specs)


def _work(node: Node, facts: Facts, mig: MigFacts) -> _Work:
    entries = targets.entries(node, facts)
    names = {gpu.address: gpu.name for gpu in facts.gpus.answering}
    work = _Work()
    for address, gpu in (mig.gpus or {}).items():
        if address in entries:
            layout = targets.layout_of(entries[address])
            _add_named_gpu(work, address, names.get(address), gpu, layout, mig)
        elif address in mig.ours:
            _add_released_gpu(work, address, names.get(address), gpu, mig)
    within_reach = set() if has_lost_its_driver(facts) else {gpu.address for gpu in facts.gpus.pci}
    gone = [address for address in mig.ours if address not in within_reach and not node.mig]
    work.to_record += [GpuLayout(address, None, None, is_ours=False) for address in gone]
    return work


def _add_named_gpu(
    work: _Work,
    address: str,
    name: str | None,
    gpu: MigGpu,
    layout: Layout,
    mig: MigFacts,
) -> None:
    instances = targets.instances(layout, name, gpu)
    target = GpuLayout(address, layout, gpu.layout, instances or ())
    ours = mig.ours.get(address)
    if ours:
        lasts = ours.layout == layout and ours.is_made_at_boot == bool(layout)
    else:
        lasts = layout is None or mig.has_other_maker
    has_it = gpu.layout == layout and gpu.is_pending_on == (layout is not None)
    if has_it and lasts:
        return
    if instances is None:
        work.unfit.append(target)
    elif has_it:
        work.to_record.append(target)
    elif ours and lasts and _awaits_reboot(gpu, layout):
        work.to_reboot.append(target)
    else:
        work.to_partition.append(target)


def _add_released_gpu(
    work: _Work, address: str, name: str | None, gpu: MigGpu, mig: MigFacts
) -> None:
    ours = mig.ours[address]
    layout = targets.given_back(gpu, ours)
    instances = targets.instances(layout, name, gpu)
    target = GpuLayout(address, layout, gpu.layout, instances or (), is_ours=False)
    has_it = gpu.layout == layout and gpu.is_pending_on == (layout is not None)
    was_always_whole = not (ours.layout or ours.before)
    is_a_persons = bool(layout) and gpu.layout == layout
    if mig.has_manager or has_it or was_always_whole or is_a_persons or instances is None:
        work.to_record.append(target)
    elif not ours.is_made_at_boot and _awaits_reboot(gpu, layout):
        work.to_reboot.append(target)
    else:
        work.to_partition.append(target)


def _awaits_reboot(gpu: MigGpu, layout: Layout) -> bool:
    """The mode has been asked for, and the GPU could not be reset."""
    is_on = layout is not None
    return gpu.is_pending_on == is_on and (gpu.layout is not None) != is_on


def _refusal(node: Node, facts: Facts, unfit: Sequence[GpuLayout]) -> Finding | None:
    count = len(facts.gpus.pci)
    indices = [index for entry in node.mig if not entry.only for index in entry.indices(count)]
    if targets.have_indices_moved(node, facts):
        expected = expected_on_bus(node, facts)
        summary = (
            f"the bus has {count} of {expected} GPUs, so mig's indices may have moved to "
            "other GPUs, and no layout is changed"
        )
        return Finding("mig.unsupported", summary, str(count), str(expected))
    if indices and max(indices) >= count:
        summary = f"mig names GPU {max(indices)}, but the node has {count} GPUs"
        return Finding("mig.unsupported", summary, str(count), str(max(indices) + 1))
    if not unfit:
        return None
    name = next((gpu.name for gpu in facts.gpus.answering if gpu.address == unfit[0].gpu), None)
    wanted = described(unfit[0].layout)
    alike = [each for each in unfit if each.layout == unfit[0].layout]
    summary = f"GPU {_named(alike)} ({name}) cannot hold {wanted}"
    return Finding("mig.unsupported", summary, name or "", wanted, gpus=_addresses(alike))


def _with_empty_gpus(finding: Finding, node: Node, facts: Facts, mig: MigFacts) -> Finding:
    """For a finding that ends the assessment, since no other component reports these GPUs."""
    looked_after = targets.looked_after(node, facts)
    gpus = (mig.gpus or {}).items()
    empty = [address for address, gpu in gpus if gpu.layout == {} and address in looked_after]
    if not empty:
        return finding
    outage = f"GPU {', '.join(empty)} is in MIG mode with no instances, so CUDA sees none"
    return replace(
        finding,
        summary=f"{finding.summary}; {outage}",
        impact=Impact.DOWN,
        gpus=tuple(sorted({*finding.gpus, *empty})),
    )


def _unmatched(facts: Facts) -> Finding:
    ids = ", ".join(dict.fromkeys(f"0x{gpu.device:04X}10DE" for gpu in facts.gpus.pci))
    summary = f"no entry of mig is for any of these GPUs, whose device-filter would be {ids}"
    return Finding("mig.unmatched", summary, ids, "an entry", "warning")


def _differs(gpus: Sequence[GpuLayout]) -> Finding:
    observed = "; ".join(dict.fromkeys(described(each.found) for each in gpus))
    wanted = "; ".join(dict.fromkeys(described(each.layout) for each in gpus))
    summary = f"GPU {_named(gpus)} has {observed}, not {wanted}"
    if all(each.found == each.layout for each in gpus):
        summary = f"GPU {_named(gpus)} has {observed}, and the other MIG mode is pending"
    elif not any(each.is_ours for each in gpus):
        summary += " as before mig was set"
    return Finding(
        "mig.layout",
        summary,
        observed,
        wanted,
        fix=PartitionGpus(tuple(gpus)),
        disruption=Disruption.RESTART,
        impact=_impact(gpus),
        gpus=_addresses(gpus),
    )


def _next_boot(gpus: Sequence[GpuLayout], mig: MigFacts) -> Iterator[Finding]:
    """`gpus` are those that are as they should be, and are to be recorded or forgotten."""
    fix = KeepMig(tuple(gpus))
    if lost := [each for each in gpus if each.is_ours]:
        summary = f"a reboot would not bring back the MIG layout of GPU {_named(lost)}"
        yield Finding("mig.next_boot", summary, "lost", "kept", fix=fix, gpus=_addresses(lost))
    elif gpus or (mig.boot_fault and not mig.ours):
        summary = "what provisioner kept for a MIG layout is no longer needed"
        yield Finding("mig.left_over", summary, "kept", "removed", fix=fix)
    elif mig.boot_fault:
        summary = f"a reboot would lose the MIG instances: {mig.boot_fault}"
        yield Finding("mig.next_boot", summary, mig.boot_fault, "kept", fix=fix)


def _stale_specs(node: Node, facts: Facts, paths: tuple[str, ...]) -> Finding:
    summary = f"{', '.join(paths)} has other MIG devices than the GPUs have"
    if node.toolkit.owner == "host" and "nvidia-container-toolkit-base" in facts.packages.installed:
        fix = RefreshCdiSpecs(paths, facts.driver.library or "")
        return Finding("mig.cdi_spec", summary, "stale", "current", fix=fix)
    summary += ": run `nvidia-ctk cdi generate --output=PATH`"
    return Finding("mig.cdi_spec", summary, "stale", "current")


def _impact(gpus: Sequence[GpuLayout]) -> Impact:
    """CUDA sees no device on a GPU that is in MIG mode and has no instances."""
    return Impact.DOWN if any(each.found == {} for each in gpus) else Impact.DRIFT


def _addresses(gpus: Sequence[GpuLayout]) -> tuple[str, ...]:
    return tuple(each.gpu for each in gpus)


def _named(gpus: Sequence[GpuLayout]) -> str:
    return ", ".join(_addresses(gpus))
