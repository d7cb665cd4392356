"""MIG profiles by GPU model, and whether a set of instances fits one GPU."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple


class Placement(NamedTuple):
    starts: tuple[int, ...]  # the slots at which an instance of a profile may begin
    slots: int  # how many it takes


class _Unplaced(NamedTuple):
    placement: Placement
    profile: str
    compute_instances: tuple[str, ...]


Geometry = dict[str, Placement]

_EIGHT_SLOTS = (
    ("1g", (tuple(range(7)), 1)),
    ("1g", ((0, 2, 4, 6), 2)),
    ("2g", ((0, 2, 4), 2)),
    ("3g", ((0, 4), 4)),
    ("4g", ((0,), 4)),
    ("7g", ((0,), 8)),
)
_FOUR_SLOTS = (("1g", ((0, 1, 2, 3), 1)), ("2g", ((0, 2), 2)), ("4g", ((0,), 4)))


def _geometry(*sizes: int) -> Geometry:
    """`sizes` has the memory, in GB, of each profile in turn."""
    shapes = _EIGHT_SLOTS if len(sizes) == len(_EIGHT_SLOTS) else _FOUR_SLOTS
    return {
        f"{name}.{size}gb": Placement(*place)
        for (name, place), size in zip(shapes, sizes, strict=True)
    }


_40GB, _80GB = _geometry(5, 10, 10, 20, 20, 40), _geometry(10, 20, 20, 40, 40, 80)
_94GB, _96GB = _geometry(12, 24, 24, 47, 47, 94), _geometry(12, 24, 24, 48, 48, 96)
# A model has one geometry for each memory size that it is sold with.
MODELS: dict[str, tuple[Geometry, ...]] = {
    **dict.fromkeys(("A100", "A800"), (_40GB, _80GB)),
    **dict.fromkeys(("H100", "H800"), (_80GB, _94GB, _96GB)),
    "H20": (_96GB,),
    "H200": (_geometry(18, 35, 35, 71, 71, 141),),
    "GH200": (_96GB, _geometry(18, 36, 36, 72, 72, 144)),
    "B200": (_geometry(23, 45, 45, 90, 90, 180),),
    "GB200": (_geometry(23, 47, 47, 93, 93, 186),),
    "B300": (_geometry(34, 67, 67, 135, 135, 269),),
    "GB300": (_geometry(35, 70, 70, 139, 139, 278),),
    "A30": (_geometry(6, 12, 24),),
    "RTX PRO 6000": (_geometry(24, 48, 96),),
    **dict.fromkeys(("P100", "P40", "V100", "T4", "A10", "A10G", "A40", "L4", "L40S", "GB10"), ()),
}
PROFILE = r"(\d+c\.)?\d+g\.\d+gb([+-][a-z.,+]+)?"
EVERY_GEOMETRY = tuple(geometry for of_model in MODELS.values() for geometry in of_model)
# A layout's name is a label value, so it has a dot where the profile has a plus.
_STOCK_LAYOUT = re.compile(r"all-(?P<profile>(?P<slices>\dg)\.\d+gb)(?P<extras>[.-][a-z.]+)?")


def geometries(model: str | None) -> tuple[Geometry, ...] | None:
    """Empty for a model without MIG, and None for one that is not known here."""
    words = f" {' '.join(re.findall('[A-Z0-9]+', (model or '').upper()))} "
    found = next((MODELS[name] for name in MODELS if f" {name} " in words), None)
    sizes = re.findall(r" (\d+) ?GB ", words)
    exact = tuple(g for g in found or () if any(f"7g.{size}gb" in g for size in sizes))
    return exact or found


def nearest_in_memory(possible: Sequence[Geometry], mebibytes: int) -> Geometry:
    """Of a model's geometries, that of a GPU with this much memory."""

    def distance(geometry: Geometry) -> float:
        whole_gpu = list(geometry)[-1]
        return abs(int(whole_gpu.partition(".")[2].removesuffix("gb")) - mebibytes / 1024)

    return min(possible, key=distance)


@dataclass(frozen=True)
class GpuInstance:
    profile: str
    start: int  # its first slot
    compute_instances: tuple[str, ...] = ()  # those that share it. With none, one has all of it


def fits(instances: Mapping[str, int], geometry: Geometry) -> bool:
    return placed(instances, geometry) is not None


def placed(instances: Mapping[str, int], geometry: Geometry) -> tuple[GpuInstance, ...] | None:
    """The GPU instances that give these devices, largest first. None if they do not fit."""
    wanted: list[_Unplaced] = []
    sharing: dict[str, list[str]] = {}
    for profile, count in instances.items():
        parts = re.match(r"(?:(\d+)c\.)?(((\d+)g\.\d+gb).*)", profile)
        if not parts or parts[3] not in geometry or count > 64:
            return None
        if not 0 < _slices(profile) <= int(parts[4]):
            return None
        if _slices(profile) == int(parts[4]):
            wanted += [_Unplaced(geometry[parts[3]], parts[2], ())] * count
        else:
            sharing.setdefault(parts[2], []).extend([profile] * count)
    for profile, devices in sharing.items():
        placement = geometry[re.split("(?<=gb)", profile)[0]]
        groups = _grouped(devices, _slices(profile))
        wanted += [_Unplaced(placement, profile, group) for group in groups]
    if len(wanted) > 7:
        return None
    wanted.sort(key=lambda each: (-each.placement.slots, each.profile, each.compute_instances))
    starts = _starts([each.placement for each in wanted], frozenset())
    if starts is None:
        return None
    return tuple(
        GpuInstance(profile, start, sharing)
        for (_, profile, sharing), start in zip(wanted, starts, strict=True)
    )


def _slices(profile: str) -> int:
    """Its first number: 3 for 3g.40gb, and 1 for 1c.3g.40gb."""
    return int(re.split("[cg]", profile)[0])


def _grouped(compute_instances: list[str], room: int) -> list[tuple[str, ...]]:
    """As in mig-parted, those of any size share a GPU instance for as long as it has room."""
    groups: list[list[str]] = []
    for profile in sorted(compute_instances, key=_slices, reverse=True):
        with_room = [g for g in groups if sum(map(_slices, [*g, profile])) <= room]
        if with_room:
            with_room[0].append(profile)
        else:
            groups.append([profile])
    return [tuple(group) for group in groups]


def _starts(wanted: list[Placement], taken: frozenset[int]) -> list[int] | None:
    if not wanted:
        return []
    (starts, size), *rest = wanted
    for start in starts:
        span = frozenset(range(start, start + size))
        if not span & taken and (others := _starts(rest, taken | span)) is not None:
            return [start, *others]
    return None


def is_part_of_gpu_instance(profile: str) -> bool:
    """True for a compute instance that has only some of the slices, such as 1c.3g.40gb."""
    parts = re.match(r"(\d+)c\.(\d+)g", profile)
    return parts is not None and parts[1] != parts[2]


def device_name(profile: str) -> str:
    """As nvidia-smi lists it, which says 3g.40gb for 3c.3g.40gb."""
    return profile if is_part_of_gpu_instance(profile) else re.sub(r"^\d+c\.", "", profile)


def resource(profile: str) -> str:
    """As the device plugin advertises it under the strategy `mixed`."""
    return "nvidia.com/mig-" + device_name(profile).replace("+", ".")


def stock_instances(layout: str, possible: Sequence[Geometry] | None) -> list[dict[str, int]]:
    """What one of the Operator's own layouts can make of one GPU. Empty for any other name.

    There are several answers where the GPU's geometry is not certain.
    """
    possible = possible or EVERY_GEOMETRY
    if layout == "all-enabled":
        return [{}]
    if layout == "all-balanced":
        distinct = {tuple(_balanced(geometry).items()) for geometry in possible}
        return [dict(instances) for instances in sorted(distinct)]
    parts = _STOCK_LAYOUT.fullmatch(layout)
    if not parts:
        return []
    profile, extras = parts["profile"], parts["extras"] or ""
    if extras.startswith(".me"):
        counts = {1}  # Only one instance can have the media engines.
    else:
        counts = {len(geometry[profile].starts) for geometry in possible if profile in geometry}
    if not counts:
        # A memory size that is not listed here still has one of the usual shapes.
        shapes = (*_EIGHT_SLOTS, *_FOUR_SLOTS)
        counts = {len(starts) for slices, (starts, _) in shapes if slices == parts["slices"]}
    return [{profile + re.sub(r"^\.", "+", extras): count} for count in sorted(counts)]


def _balanced(geometry: Geometry) -> dict[str, int]:
    """Two of the smallest 1g profile, one 2g and, where there is such a profile, one 3g."""
    smallest = next(iter(geometry))
    return {smallest: 2} | {name: 1 for name in geometry if name.startswith(("2g", "3g"))}


def is_for_another_model(layout: str, possible: Sequence[Geometry] | None) -> bool:
    """Whether a stock layout's profile is one that other models have, and this one lacks."""
    parts = _STOCK_LAYOUT.fullmatch(layout)
    if not parts or not possible:
        return False
    is_known = any(parts["profile"] in geometry for geometry in EVERY_GEOMETRY)
    return is_known and not any(parts["profile"] in geometry for geometry in possible)
