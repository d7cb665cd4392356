"""A failure takes the place of a node's findings, so it must itself warn against a reboot."""

from collections.abc import Iterable
from dataclasses import replace

from provisioner.components.packages.fixes import Transact
from provisioner.components.updates import way_back
from provisioner.engine.events import Failure
from provisioner.model.fix import Fix
from provisioner.status import Status


def with_warning(failure: Failure, status: Status, broken_off: Iterable[Fix]) -> Failure:
    """`broken_off` are the fixes that failed halfway. No probe has seen what they left."""
    facts = status.facts
    if not facts:
        return failure
    notes = [fix.update_note for fix in broken_off if isinstance(fix, Transact) and fix.update_note]
    if notes and notes[0].kernel != facts.boot.next:
        release, packages = notes[0].kernel, notes[0].packages
        danger = "may boot next, and may lack its modules"
    elif way_back.has_unfit_kernel(status.node, facts):
        release, packages = facts.boot.next, dict(facts.packages.installed)
        danger = "boots next, and lacks a module that the node needs"
    else:
        return failure
    warning = (
        f"DO NOT REBOOT the node: kernel {release} {danger}. Mend the cause and apply again, or "
        f"stay on {facts.boot.running} with `{way_back.removal_command(facts, release, packages)}`"
    )
    return replace(failure, cause=f"{failure.cause}\n{warning}")
