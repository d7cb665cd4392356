"""The setting that describes a running node's MIG layout."""

from collections import Counter
from typing import Any

from provisioner.catalog import gpus as catalog
from provisioner.catalog import mig
from provisioner.components.facts import Facts


def settings(facts: Facts) -> dict[str, Any]:
    """A layout is described if a boot makes it again, and that is not mig-manager's doing."""
    if not facts.mig or facts.mig.has_manager:
        return {}
    smi = facts.gpus.smi
    places = {gpu.address: place for place, gpu in enumerate(facts.gpus.pci)}
    indices_by_layout: dict[tuple[tuple[str, int], ...], list[int]] = {}
    for gpu in facts.gpus.answering:
        if gpu.address not in places or not (smi.mig_maker or gpu.address in facts.mig.ours):
            continue
        layout = Counter((smi.mig_instances or {}).get(gpu.index, ()))
        model = catalog.model(facts.gpus.pci[places[gpu.address]].device)
        geometries = mig.geometries(model) or mig.EVERY_GEOMETRY
        is_kept_whole = not gpu.mig and gpu.address in facts.mig.ours
        if is_kept_whole or (layout and any(mig.fits(layout, each) for each in geometries)):
            key = tuple(sorted(layout.items()))
            indices_by_layout.setdefault(key, []).append(places[gpu.address])

    entries = []
    for counts, indices in indices_by_layout.items():
        entry: dict[str, Any] = {"devices": "all" if len(indices) == len(places) else indices}
        entry["mig-enabled"] = bool(counts)
        if counts:
            entry["mig-devices"] = dict(counts)
        entries.append(entry)
    return {"mig": entries} if entries else {}
