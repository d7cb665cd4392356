"""What a MIG layout makes of a node's GPUs, and whether the device plugin can advertise that."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from provisioner.catalog import mig
from provisioner.components.kubernetes.mig_entry import MigEntry

DISABLED = "all-disabled"


@dataclass(frozen=True)
class Partitioning:
    """The state of all the GPUs of one node."""

    whole: int  # GPUs that are not in MIG mode
    empty: int  # GPUs that are in MIG mode and have no instance
    instances: Mapping[str, int]  # by profile

    @property
    def uses_mig(self) -> bool:
        return bool(self.empty or self.instances)

    def obstacle(self, strategy: str) -> str | None:
        """Why the device plugin cannot advertise this under a MIG strategy."""
        if not self.uses_mig:
            return None
        if strategy == "none":
            return "puts GPUs in MIG mode, and no instance is advertised"
        if strategy == "mixed":
            split = sorted(filter(mig.is_part_of_gpu_instance, self.instances))
            if split:
                return f"has the compute instance {split[0]}, on which the device plugin fails"
            return None
        if self.empty:
            return "leaves a GPU without instances, on which the device plugin fails"
        if self.whole:
            return "leaves some GPUs whole, on which the device plugin fails"
        if len(set(map(mig.resource, self.instances))) > 1:
            return "mixes profiles, on which the device plugin fails"
        return None


@dataclass(frozen=True)
class Layout:
    name: str
    # The entries that apply, once for each GPU model that the node may have.
    variants: Sequence[Sequence[MigEntry]]
    # False if it has device filters, since a node with GPUs of several models fits no variant.
    has_all_variants: bool = True

    def partitionings(self, gpu_count: int) -> list[Partitioning]:
        return [_partitioning(entries, gpu_count) for entries in self.variants]

    @property
    def fewest_gpus(self) -> int:
        """How many GPUs a node needs to have every index that the layout names."""
        entries = [entry for variant in self.variants for entry in variant]
        return 1 + max((index for entry in entries for index in entry.indices(1)), default=0)

    def obstacle(self, strategy: str, gpu_count: int | None) -> str | None:
        """Why it cannot work under a MIG strategy, whichever model the GPUs are."""
        partitionings = self.partitionings(gpu_count or self.fewest_gpus)
        obstacles = [partitioning.obstacle(strategy) for partitioning in partitionings]
        if not all(obstacles):
            return None
        return f"under the MIG strategy {strategy}, {self.name} {obstacles[0]}"


def custom_layout(name: str, entries: Sequence[MigEntry]) -> Layout:
    device_ids = sorted({device_id for entry in entries for device_id in entry.only or ()})
    if not device_ids:
        return Layout(name, [entries])
    variants = [
        [entry for entry in entries if not entry.only or device_id in entry.only]
        for device_id in device_ids
    ]
    return Layout(name, variants, has_all_variants=False)


def stock_layout(name: str, geometries: Sequence[mig.Geometry] | None) -> Layout | None:
    """None if the Operator has no layout of this name."""
    if name == DISABLED:
        return Layout(name, [[]])
    variants = [
        [MigEntry.model_validate({"devices": "all", "mig-enabled": True, "mig-devices": instances})]
        for instances in mig.stock_instances(name, geometries)
    ]
    return Layout(name, variants) if variants else None


def _partitioning(entries: Sequence[MigEntry], gpu_count: int) -> Partitioning:
    # mig-parted applies the entries in order, so the last one for a GPU counts.
    by_gpu = {index: entry for entry in entries for index in entry.indices(gpu_count)}
    in_mig_mode = [entry for entry in by_gpu.values() if entry.enabled]
    instances = Counter[str]()
    for entry in in_mig_mode:
        instances += Counter(entry.instances or {})
    return Partitioning(
        whole=max(gpu_count - len(in_mig_mode), 0),
        empty=sum(not entry.instances for entry in in_mig_mode),
        instances=dict(instances),
    )
