"""What a node's turn is for: its disruption, and the versions that it goes from and to."""

from provisioner.components.host.versions import NodeVersions, versions_of
from provisioner.model.finding import Disruption
from provisioner.plan.planned_versions import planned_versions
from provisioner.rollout.turns.purpose import Purpose, reasons_for
from provisioner.status import Status


def purpose_of(status: Status, permitted: Disruption) -> Purpose:
    facts = status.facts
    assert facts
    changes = [change for change in status.plan.changes if change.disruption <= permitted]
    level = min(status.plan.forecast or Disruption.SAFE, permitted)
    old, new = versions_of(facts), planned_versions(facts, status.plan, permitted)
    return Purpose(
        disruption=str(level) if level else "none",
        **reasons_for(changes),
        old_driver=_driver(old),
        new_driver=_driver(new),
        old_kernel=old.kernel,
        new_kernel=new.kernel,
        old_toolkit=old.toolkit or "",
        new_toolkit=new.toolkit or "",
    )


def _driver(versions: NodeVersions) -> str:
    return versions.driver_loaded or versions.driver_installed or ""
