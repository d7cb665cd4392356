"""The layout that each GPU is to have."""

from provisioner.catalog import mig
from provisioner.components.facts import Facts
from provisioner.components.gpus.usage import expected_on_bus
from provisioner.components.kubernetes.mig_entry import MigEntry
from provisioner.components.mig.facts import Layout, MigGpu, OurLayout
from provisioner.components.node import Node


def entries(node: Node, facts: Facts) -> dict[str, MigEntry]:
    """The entry for each GPU that has one, by bus address. As in mig-parted, the last counts.

    An index is a GPU's place on the bus. nvidia-smi's own would shift if another GPU were silent.
    """
    if have_indices_moved(node, facts):
        return {}
    found = {}
    for entry in node.mig:
        device_ids = {int(device_id, 16) for device_id in entry.only or ()}
        for index, gpu in enumerate(facts.gpus.pci):
            is_named = index in entry.indices(len(facts.gpus.pci))
            if is_named and (not device_ids or int(f"{gpu.device:x}10de", 16) in device_ids):
                found[gpu.address] = entry
    return found


def have_indices_moved(node: Node, facts: Facts) -> bool:
    """When a GPU leaves the bus, each one after it takes its neighbour's index."""
    uses_indices = any(entry.devices != "all" for entry in node.mig)
    return uses_indices and len(facts.gpus.pci) < expected_on_bus(node, facts)


def looked_after(node: Node, facts: Facts) -> set[str]:
    """The GPUs whose instances, or lack of them, this component reports."""
    if not facts.mig or facts.mig.has_manager or node.only_component not in (None, "mig"):
        return set()
    return {*entries(node, facts), *facts.mig.ours}


def layout_of(entry: MigEntry) -> Layout:
    if not entry.enabled:
        return None
    layout: dict[str, int] = {}
    for profile, count in (entry.instances or {}).items():
        if count:
            name = mig.device_name(profile)
            layout[name] = layout.get(name, 0) + count
    return layout


def given_back(gpu: MigGpu, ours: OurLayout) -> Layout:
    """For a GPU that `mig` no longer names. A layout that is not ours is a person's, and stays."""
    is_half_undone = gpu.layout == {}
    if gpu.layout == ours.layout or is_half_undone:
        return ours.before or None
    return gpu.layout


def instances(layout: Layout, name: str | None, gpu: MigGpu) -> tuple[mig.GpuInstance, ...] | None:
    """The GPU instances that make the layout on this GPU. None if it does not fit."""
    if layout is None:
        return ()
    if not gpu.has_mig:
        return None
    possible = mig.geometries(name)
    if possible and gpu.memory:
        possible = (mig.nearest_in_memory(possible, gpu.memory),)
    placings = (mig.placed(layout, geometry) for geometry in possible or mig.EVERY_GEOMETRY)
    return next((placing for placing in placings if placing is not None), None)
