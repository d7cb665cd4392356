"""What release prints. Nodes of which the same is said are named together."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

from provisioner.components.release.actions import release_plan
from provisioner.inventory.names import compress
from provisioner.report.text import bounded, bounded_document
from provisioner.rollout.release.releasing import NodeRelease

_DNF_CACHE = "/var/cache/dnf/provisioner-"
_REMOVALS = {
    release_plan.HOLD: "the hold of {}",
    release_plan.ARGUMENT: "the kernel argument {}",
    release_plan.FOLDER: "{}/",
    release_plan.INITRAMFS: "our files in the initramfs of {}, which is rebuilt",
}


def plan_lines(due: Sequence[NodeRelease]) -> Iterator[str]:
    alike: dict[tuple[str, ...], list[str]] = defaultdict(list)
    for each in due:
        alike[tuple(_plan_of(each))].append(each.node.name)
    for lines, names in alike.items():
        yield compress(names)
        yield from lines
        yield ""


def _plan_of(release: NodeRelease) -> Iterator[str]:
    removals = list(dict.fromkeys(map(_removal, release.removes)))
    yield from _section("Removes", removals or ["the lock of a run that has died"])
    yield from _staying(release)
    yield from _section("Afterwards", release.afterwards)


def _removal(item: Mapping[str, str]) -> str:
    # These are dozens of files, whose names have digests that differ from node to node.
    if item["name"].startswith(_DNF_CACHE):
        return f"{_DNF_CACHE}*, which is dnf's cache of our sources"
    return _REMOVALS.get(item["kind"], "{}").format(item["name"])


def _staying(release: NodeRelease) -> Iterator[str]:
    by_reason: dict[str, list[str]] = defaultdict(list)
    for item in release.stays:
        by_reason[item["reason"]].append(item["name"])
    for reason, names in by_reason.items():
        yield from _section(f"Stays: {reason}", names)


def _section(title: str, lines: Iterable[str]) -> Iterator[str]:
    if indented := [f"    {_as_text(line)}" for line in lines]:
        yield f"  {_as_text(title)}"
        yield from indented


def _as_text(text: str) -> str:
    """Further lines are indented, so that no text from a node can pass for another node's."""
    return bounded(text).replace("\n", "\n        ")


def result_lines(
    releases: Sequence[NodeRelease], purge: bool, out_of_service: Mapping[str, str]
) -> Iterator[str]:
    alike: dict[str, list[str]] = defaultdict(list)
    for each in releases:
        # A node that had nothing to remove was in no plan, so what stays on it is named here.
        staying = _staying(each) if each.state == "ok" else ()
        alike["\n".join([_as_text(_result_of(each, purge)), *staying])].append(each.node.name)
    for name in out_of_service:
        alike["not released: it has `out_of_service`, and so is never contacted"].append(name)
    for result, names in alike.items():
        yield f"{compress(names)}  {result}"


def _result_of(release: NodeRelease, purge: bool) -> str:
    if release.error:
        return f"failed: {release.error.cause}"
    if release.obstacle:
        return f"waiting: {release.obstacle}"
    if release.is_done:
        return "released and purged" if purge else "released"
    return "nothing to remove"


def warning(releases: Sequence[NodeRelease], purge: bool) -> str | None:
    names = compress(each.node.name for each in releases if each.state in ("released", "ok"))
    if not names:
        return None
    takers = "`apply`, or a `remediate` on another controller," if purge else "`apply`"
    return (
        f"warning: take {names} out of the inventory and of any timer's, or the next {takers} "
        "undoes the release"
    )


def document(
    releases: Sequence[NodeRelease], purge: bool, out_of_service: Mapping[str, str]
) -> dict[str, Any]:
    nodes = {each.node.name: bounded_document(_described(each)) for each in releases}
    return {"version": 1, "purge": purge, "nodes": nodes, "out_of_service": dict(out_of_service)}


def _described(release: NodeRelease) -> dict[str, Any]:
    error = release.error
    return {
        "state": release.state,
        "removes": release.removes,
        "stays": release.stays,
        "afterwards": release.afterwards,
        "waits_for": release.obstacle,
        "error": {"step": error.step, "cause": error.cause} if error else None,
    }
