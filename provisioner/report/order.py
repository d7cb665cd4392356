"""The order of a rollout, for a person and as JSON."""

from collections.abc import Iterable, Iterator, Sequence
from datetime import UTC, datetime
from itertools import groupby
from typing import Any

from provisioner.inventory.names import compress
from provisioner.model.order import Estimate, Order, Wave
from provisioner.report.rows import Row
from provisioner.report.text import bounded_document, counted, duration, shortened

# Of each sort of row. docs/rollouts.md states it.
MAX_ROWS = 6
_MAX_NAMES_WIDTH = 100
_MAX_WAITS = 3

_Numbered = tuple[int, Wave]


def rows(order: Order) -> Iterator[Row]:
    yield from _waves(order.waves)
    held = [Row("held", "cyan", f"{_names(h.nodes)}: {h.reason.headline}") for h in order.held]
    yield from _first(held, "reasons")
    for cause, names in (order.out or {}).items():
        yield Row("out already", "yellow", f"{_names(names)} ({cause})")
    if order.estimate:
        yield from _estimate(order, order.estimate)
    elif order.lengths:
        yield Row(
            "estimate", "dim", "none: no journal of these nodes has the length of such a turn"
        )
    for error in order.unread:
        yield Row("not known", "yellow", f"a scheduler could not be read: {error}")
    for note in order.notes:
        yield Row("not known", "dim", note)


def _waves(waves: Sequence[Wave]) -> Iterator[Row]:
    """Waves that wait for the same share a row, and so do all that the rows have no room for."""
    numbered, number = [], 0
    for wave in waves:
        number += wave.role == "wave"
        numbered.append((number, wave))

    def likeness(each: _Numbered) -> object:
        return each[1].role, each[1].waits_for, bool(each[1].busy)

    if len(numbered) <= MAX_ROWS:
        runs = [[each] for each in numbered]
    else:
        runs = [list(run) for _, run in groupby(numbered, likeness)]
    if len(runs) > MAX_ROWS:
        runs[MAX_ROWS - 1 :] = [[each for run in runs[MAX_ROWS - 1 :] for each in run]]
    return map(_row, runs)


def _row(run: Sequence[_Numbered]) -> Row:
    waves = [wave for _, wave in run]
    names = [name for wave in waves for name in wave.nodes]
    numbers = [number for number, wave in run if wave.role == "wave"]
    if len(numbers) > 1:
        label = f"waves {numbers[0]}-{numbers[-1]}"
    elif numbers:
        label = f"wave {numbers[0]}"
    elif waves[0].role == "return":
        return Row("return", "bold", f"{_names(names)}: only back to service, from an earlier turn")
    else:
        label = "canary" if len(names) == 1 else "canaries"
    text = _names(names)
    if len(waves) > 1:
        most = max(len(wave.nodes) for wave in waves)
        text += f", up to {most} at a time" if most > 1 else ", one at a time"
    if waits := list(dict.fromkeys(why for wave in waves for why in wave.waits_for)):
        more = [f"{len(waits) - _MAX_WAITS} more"] if len(waits) > _MAX_WAITS else []
        text += f": waits for {'; '.join([*waits[:_MAX_WAITS], *more])}"
    if busy := [wave for wave in waves if wave.busy]:
        text += f"\njobs run on {_names(name for wave in busy for name in wave.busy)}"
        ends = [wave.jobs_end for wave in busy if wave.jobs_end]
        if len(ends) == len(busy):
            text += f", and are due to end by {_moment(max(ends))}"
    return Row(label, "bold", text)


def _estimate(order: Order, estimate: Estimate) -> Iterator[Row]:
    is_whole = all(each.seconds is not None for each in order.lengths)
    text = f"{'about' if is_whole else 'at least'} {duration(estimate.seconds)}"
    if estimate.windows:
        text += f" in {counted(estimate.windows, 'window')}, until {_moment(estimate.ends)}"
        text += ", if `apply` is run as each opens"
    yield Row("estimate", "bold", f"{text}\nwithout {', '.join(estimate.leaves_out)}")
    turns = []
    for each in order.lengths:
        length = "no journal has its length"
        if each.seconds is not None:
            length = f"{duration(each.seconds)}, by {counted(each.samples, 'journal')}"
        turns.append(Row("a turn", "dim", f"{_names(each.nodes)}: {length}"))
    yield from _first(turns, "kinds")


def _first(many: list[Row], noun: str) -> list[Row]:
    if len(many) <= MAX_ROWS:
        return many
    rest = f"and {len(many) - MAX_ROWS + 1} more {noun}: see `plan --json`"
    return [*many[: MAX_ROWS - 1], many[0]._replace(text=rest)]


def _names(names: Iterable[str]) -> str:
    return shortened(compress(names), _MAX_NAMES_WIDTH)


def _moment(moment: datetime) -> str:
    return f"{moment.astimezone(UTC):%a %Y-%m-%d %H:%M} UTC"


def document(order: Order) -> Any:
    """docs/formats.md is its contract."""
    estimate = order.estimate and {
        "seconds": round(order.estimate.seconds),
        "ends": _timestamp(order.estimate.ends),
        "windows": order.estimate.windows,
        "leaves_out": order.estimate.leaves_out,
    }
    return bounded_document(
        {
            "waves": [{**vars(w), "jobs_end": _timestamp(w.jobs_end)} for w in order.waves],
            "held": [
                {"nodes": each.nodes, "id": each.reason.id, "summary": each.reason.summary}
                for each in order.held
            ],
            "out": [{"nodes": names, "cause": why} for why, names in (order.out or {}).items()],
            "turns": [vars(each) for each in order.lengths],
            "estimate": estimate,
            "unread": order.unread,
            "notes": order.notes,
        }
    )


def _timestamp(moment: datetime | None) -> str | None:
    return f"{moment.astimezone(UTC):%Y-%m-%dT%H:%M:%SZ}" if moment else None
