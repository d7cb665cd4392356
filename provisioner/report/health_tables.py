"""The tables of signals and Xids that end docs/health.md."""

from collections.abc import Iterable, Sequence
from itertools import groupby

from provisioner.components.health import xids
from provisioner.components.health.signals import SIGNALS


def render() -> str:
    signals = (
        (
            each.meaning,
            ", ".join(f"`{path}`" for path in each.paths),
            f"`{each.id}`",
            str(each.impact),
            each.remedy.value,
        )
        for each in SIGNALS
    )
    of_gpus = [(_ranges(xid.codes), xid.meaning, xid.kind.value) for xid in xids.XIDS]
    of_gpus.append((str(xids.RECOVERY_ACTION), "a new recovery action", "what its line names"))
    of_switches = [
        (_ranges(xids.SWITCH_LOST.codes), xids.SWITCH_LOST.meaning, xids.SWITCH_LOST.kind.value),
        ("Any other that says `Fatal`", xids.PORT_LOST.meaning, xids.PORT_LOST.kind.value),
    ]
    sections = {
        "Signals": _table(
            ("The GPU has", "In `nvidia-smi -q -x`", "Finding", "Impact", "Remedy"), signals
        ),
        "Xids": _table(("Xid", "The GPU has", "Class"), of_gpus),
        "SXids": _table(("SXid", "The switch has", "Class"), of_switches),
    }
    return "\n".join(f"### {title}\n\n{table}" for title, table in sections.items())


def _table(heading: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    lines = [f"| {' | '.join(row)} |\n" for row in (heading, *rows)]
    lines.insert(1, "|---" * len(heading) + "|\n")
    return "".join(lines)


def _ranges(codes: Iterable[int]) -> str:
    """Such as `39-41, 70`."""
    parts = []
    # Along a run of consecutive codes, the code less its position stays the same.
    for _, pairs in groupby(enumerate(sorted(codes)), lambda pair: pair[1] - pair[0]):
        run = [str(code) for _, code in pairs]
        parts += [f"{run[0]}-{run[-1]}"] if len(run) > 2 else run
    return ", ".join(parts)
