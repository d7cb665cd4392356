"""Which driver is on how many nodes, in one line."""

from collections import defaultdict
from collections.abc import Sequence

from provisioner.components.host.versions import NodeVersions
from provisioner.packaging.versions import numbers
from provisioner.report.text import shortened
from provisioner.status import Status

# docs/commands.md states this.
MAX_VERSIONS = 4
_MAX_VERSION_WIDTH = 30

# A node's versions, and whether the driver that it has installed is another than the loaded one.
_Counted = tuple[NodeVersions, bool]


def driver_census(statuses: Sequence[Status]) -> str:
    """Nodes count under the driver that is loaded. The most common one comes first."""
    by_driver: dict[str, list[_Counted]] = defaultdict(list)
    unknown = 0
    for status in statuses:
        if versions := status.versions:
            by_driver[versions.driver_loaded or ""].append((versions, _differ(status, versions)))
        else:
            unknown += 1
    unloaded = by_driver.pop("", [])
    ranked = sorted(by_driver, key=lambda each: (len(by_driver[each]), numbers(each)), reverse=True)
    named = ranked if len(ranked) <= MAX_VERSIONS else ranked[: MAX_VERSIONS - 1]
    parts = [_part(shortened(each, _MAX_VERSION_WIDTH), by_driver[each]) for each in named]
    if others := ranked[len(named) :]:
        nodes = [node for version in others for node in by_driver[version]]
        parts.append(_part(f"{len(others)} other versions", nodes))
    if unloaded:
        parts.append(_part("none loaded", unloaded))
    if unknown:
        parts.append(f"unknown on {unknown}")
    return f"driver: {', '.join(parts)}"


def _differ(status: Status, versions: NodeVersions) -> bool:
    """A driver that runs in a container, as the Operator's does, is not installed on the host."""
    if versions.driver_installed is None and status.node.driver.owner != "host":
        return False
    return versions.driver_installed != versions.driver_loaded


def _part(label: str, nodes: Sequence[_Counted]) -> str:
    text = f"{label} on {len(nodes)}"
    installed = [versions.driver_installed or "none" for versions, differ in nodes if differ]
    if not installed:
        return text
    which = shortened(installed[0], _MAX_VERSION_WIDTH) if len(set(installed)) == 1 else "another"
    return f"{text} ({len(installed)} with {which} installed)"
