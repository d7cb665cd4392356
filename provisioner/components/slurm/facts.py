"""The node as Slurm's configuration describes it."""

import re
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass

from provisioner.model.reply import Raw


@dataclass(frozen=True)
class ListedGpu:
    """One that gres.conf names by its device files."""

    type: str
    is_instance: bool  # of MIG


@dataclass(frozen=True)
class GresConf:
    autodetect: str
    gpus: tuple[ListedGpu, ...]
    missing_files: tuple[str, ...]
    is_overridden: bool  # slurmctld believes slurm.conf, whatever slurmd finds


@dataclass(frozen=True)
class SlurmFacts:
    is_running: bool
    is_enabled: bool
    error: str  # why the rest is not known
    names: tuple[str, ...]  # in Slurm. A host has several only if it runs several slurmds
    gpus: Mapping[str, int]  # how many Slurm expects, by their type, which may be empty
    gres_conf: GresConf | None  # None if the answer is slurmctld's


def parse_slurm(reply: Raw) -> SlurmFacts | None:
    raw = reply.get("slurm")
    if not raw:
        return None
    return SlurmFacts(
        is_running=raw["is_running"],
        is_enabled=raw["is_enabled"],
        error=raw.get("error", ""),
        names=tuple(raw.get("names", ())),
        gpus=_gpu_counts(raw.get("gres", "")),
        gres_conf=_gres_conf(raw["gres_conf"]) if "gres_conf" in raw else None,
    )


def _gpu_counts(gres: str) -> dict[str, int]:
    """Each entry is NAME[:TYPE][:no_consume][:COUNT]."""
    counts: Counter[str] = Counter()
    for entry in gres.lower().split(","):
        name, *rest = (part for part in entry.split(":") if part != "no_consume")
        if name != "gpu":
            continue
        count = int(rest.pop()) if rest and re.fullmatch("[0-9]+", rest[-1]) else 1
        counts[rest[0] if rest else ""] += count
    return dict(+counts)


def _gres_conf(raw: Raw) -> GresConf:
    gpus = tuple(
        ListedGpu(line["type"].lower(), any("/nvidia-caps/" in file for file in files))
        for line in raw["lines"]
        if line["name"] == "gpu"
        for files in line["devices"]
    )
    missing = dict.fromkeys(file for line in raw["lines"] for file in line["missing"])
    return GresConf(raw["autodetect"], gpus, tuple(missing), raw["is_overridden"])
