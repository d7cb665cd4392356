"""Parts of summaries that several components share."""

from collections.abc import Iterable
from itertools import islice

from provisioner.components.facts import Facts
from provisioner.model.unit import Unit
from provisioner.remote.evidence import MAX_LINES


def with_evidence(summary: str, lines: Iterable[str]) -> str:
    """The summary, and below it the node's own lines that show the cause."""
    return "\n".join([summary, *islice(lines, MAX_LINES)])


def with_journal(summary: str, name: str, unit: Unit | None) -> str:
    """The summary, with the end of the unit's journal if the unit has failed."""
    if unit and unit.failed:
        return with_evidence(f"{summary}. {name} has failed:", unit.log)
    return summary


def reinstall(facts: Facts, package: str, unknown: str) -> str:
    """How to get a package's files back. Without a package's name, `unknown` describes it."""
    if not package:
        return f"install {unknown}"
    if facts.distribution.manager == "dnf":
        return f"run `dnf reinstall {package}`"
    version = facts.packages.installed.get(package)
    wanted = f"{package}={version}" if version else package
    return f"run `apt-get install --reinstall --allow-change-held-packages {wanted}`, then apply"
