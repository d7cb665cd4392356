"""What can be said of a layout without the node. The cluster's layouts are held to it too."""

from collections.abc import Iterator, Mapping, Sequence

from provisioner.catalog import mig
from provisioner.components.gpus.settings import Gpus
from provisioner.components.kubernetes.mig_entry import MigEntry


def listed(instances: Mapping[str, int]) -> str:
    return ", ".join(f"{number} x {profile}" for profile, number in instances.items())


def faults(entries: Sequence[MigEntry], gpus: Gpus) -> Iterator[str]:
    """Each fault is a sentence that lacks its subject, the layout."""
    count = gpus.count
    geometries = mig.geometries(gpus.model)
    seen: set[int] = set()
    for entry in entries:
        if entry.only:
            continue  # the inventory cannot tell whether it is for this node's GPUs
        indices = set(entry.indices(count))
        if count and max(indices) >= count:
            yield f"names GPU {max(indices)}, but gpus.count is {count}"
        if seen & indices:
            yield f"names GPU {min(seen & indices)} twice"
        seen |= indices
        instances = entry.instances or {}
        if not any(mig.fits(instances, geometry) for geometry in geometries or mig.EVERY_GEOMETRY):
            gpu = f"gpus.model: {gpus.model}" if geometries else "any GPU"
            yield f"has {listed(instances)}, which does not fit {gpu}"
