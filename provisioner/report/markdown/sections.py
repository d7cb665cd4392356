"""The sections of a summary. `width` is that of a list of nodes, in characters."""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence

from provisioner.components.host.versions import versions_of
from provisioner.model.finding import Disruption
from provisioner.model.order import Order
from provisioner.model.reviewed import ReviewedWork
from provisioner.plan.planned_versions import planned_versions
from provisioner.report.folding import Group
from provisioner.report.markdown.fitting import Entry, Section
from provisioner.report.markdown.quoting import block, code, names
from provisioner.report.order import rows as rows_of_order
from provisioner.report.rows import Row
from provisioner.report.text import bounded, counted
from provisioner.status import Status

# The fields of `NodeVersions`, in the order in which they are listed.
_PARTS = {
    "driver_installed": "Driver",
    "driver_loaded": "Loaded driver",
    "kernel": "Kernel",
    "toolkit": "Toolkit",
    "fabric_manager": "Fabric Manager",
    "os": "System",
}
_PACKAGES_PER_ENTRY = 20
_MAX_GROUP_LINES = 80
_MAX_GROUP_BYTES = 6000
_MAX_LABEL_WIDTH = 30


def nodes_named(nodes: Collection[str], width: int) -> str:
    return f"{counted(len(nodes), 'node')} ({names(nodes, width)})"


def version_changes(statuses: Sequence[Status], width: int) -> Section:
    def changes(status: Status) -> Iterator[tuple[str, str]]:
        assert status.facts
        old = vars(versions_of(status.facts))
        new = vars(planned_versions(status.facts, status.plan, Disruption.REBOOT))
        moves = {part: (old[part], new[part]) for part in _PARTS if old[part] != new[part]}
        if moves.get("driver_loaded") == moves.get("driver_installed"):
            moves.pop("driver_loaded", None)
        for part, (before, after) in moves.items():
            yield part, f"from {_version(before)} to {_version(after)}"

    return Section("Versions", _by_part(statuses, changes, width))


def versions_now(statuses: Sequence[Status], width: int) -> Section:
    def present(status: Status) -> Iterator[tuple[str, str]]:
        if not (versions := status.versions):
            return
        found = {part: version for part, version in vars(versions).items() if version}
        if versions.driver_loaded == versions.driver_installed:
            found.pop("driver_loaded", None)
        yield from ((part, code(version)) for part, version in found.items())

    return Section("Versions", _by_part(statuses, present, width))


def _version(version: str | None) -> str:
    return code(version) if version else "none"


def _by_part(
    statuses: Sequence[Status], describe: Callable[[Status], Iterable[tuple[str, str]]], width: int
) -> list[Entry]:
    found: dict[str, dict[str, list[str]]] = {part: defaultdict(list) for part in _PARTS}
    for status in statuses:
        for part, text in describe(status):
            found[part][text].append(status.name)
    return [
        Entry(f"- {title} {text} on {nodes_named(nodes, width)}", nodes)
        for part, title in _PARTS.items()
        for text, nodes in _most_common_first(found[part])
    ]


def _most_common_first(nodes: Mapping[str, list[str]]) -> list[tuple[str, list[str]]]:
    return sorted(nodes.items(), key=lambda item: -len(item[1]))


def removals(work: Mapping[str, ReviewedWork], width: int) -> Section:
    """`work` is what a saved plan would have, by the node's name."""
    packages = {name: each.removals for name, each in work.items()}
    return Section("Packages that are removed", _by_package("From", packages, width))


def installations(work: Mapping[str, ReviewedWork], width: int) -> Section:
    packages = {
        name: [f"{package} {version}" for package, version in each.packages.items()]
        for name, each in work.items()
    }
    return Section("Packages that are installed", _by_package("On", packages, width))


def _by_package(preposition: str, packages: Mapping[str, Sequence[str]], width: int) -> list[Entry]:
    """The rarest come first, since those are what a reviewer does not expect."""
    nodes_of = defaultdict(list)
    for name, its_packages in packages.items():
        for package in its_packages:
            nodes_of[package].append(name)
    together = defaultdict(list)
    for package, its_nodes in sorted(nodes_of.items()):
        together[tuple(its_nodes)].append(package)
    entries = []
    for nodes, shared in sorted(together.items(), key=lambda item: len(item[0])):
        opening = f"- {preposition} {nodes_named(nodes, width)}"
        for start in range(0, len(shared), _PACKAGES_PER_ENTRY):
            listed = ", ".join(map(code, shared[start : start + _PACKAGES_PER_ENTRY]))
            entries.append(Entry(f"{opening}: {listed}", nodes))
    return entries


def later_passes(statuses: Sequence[Status], width: int) -> Section:
    foreseen = defaultdict(list)
    for status in statuses:
        for later in status.plan.later:
            foreseen[later].append(status.name)
    entries = [
        Entry(f"- {code(later.summary)} ({later.disruption}) on {nodes_named(nodes, width)}", nodes)
        for later, nodes in sorted(foreseen.items(), key=lambda item: -item[0].disruption)
    ]
    return Section("Foreseen for later passes", entries)


def order_of_turns(order: Order) -> Section:
    entries = [
        Entry(f"- {row.label.capitalize()}: {', '.join(map(code, row.text.splitlines()))}")
        for row in rows_of_order(order)
    ]
    return Section("Order of turns", entries)


def out_of_service(reasons: Mapping[str, str], width: int) -> Section:
    by_reason = defaultdict(list)
    for name, reason in reasons.items():
        by_reason[reason].append(name)
    entries = [
        Entry(f"- {nodes_named(nodes, width)}: {code(reason)}", nodes)
        for reason, nodes in _most_common_first(by_reason)
    ]
    return Section("Out of service", entries)


def like_nodes(title: str, groups: Sequence[Group], width: int) -> Section:
    """Each group has the rows that the terminal shows."""
    entries = []
    for members, rows in groups:
        nodes = [status.name for status in members]
        text = f"**{_standing(members[0])}:** {nodes_named(nodes, width)}"
        if rows:
            text += f"\n\n{_rows_as_block(rows)}"
        entries.append(Entry(text, nodes))
    return Section(title, entries, separator="\n\n")


def _standing(status: Status) -> str:
    words: list[str] = [status.state]
    if status.is_down:
        words.append("DOWN")
    if status.plan.forecast and not status.failure:
        words.append(f"needs a {status.plan.forecast}")
    return ", ".join(words)


def _rows_as_block(rows: Sequence[Row]) -> str:
    widths = [len(row.label) for row in rows if len(row.label) <= _MAX_LABEL_WIDTH]
    label_width = max(widths, default=0)
    lines = []
    for row in rows:
        first, *further = bounded(row.text).expandtabs().split("\n")
        lines.append(f"{row.label:{label_width}}  {first}")
        lines += [f"{'':{label_width}}  {line}" for line in further]
    shown = lines[:_MAX_GROUP_LINES]
    while len(block(shown).encode()) > _MAX_GROUP_BYTES:
        del shown[len(shown) * 3 // 4 :]
    if hidden := len(lines) - len(shown):
        shown.append(f"and {counted(hidden, 'more line')}: see --limit NODE, or --json")
    return block(shown)
