"""The guard is intact once it has been written, and goes when `pin` is off.

That a node has none is no finding: it gets one with the next hold or transaction.
"""

from collections.abc import Iterator, Sequence

from provisioner.components.automatic_updates.fixes import SetGuard
from provisioner.components.facts import Facts
from provisioner.components.node import Node
from provisioner.components.packages.fixes import Transact
from provisioner.components.pins.fixes import SetHolds
from provisioner.model.finding import Finding


def assess(node: Node, facts: Facts) -> Iterator[Finding]:
    guard = facts.update_guard
    if node.pin and guard.changed:
        paths = ", ".join(guard.changed)
        summary = (
            "automatic updates can restart GPU services or reboot the node, since our guard "
            f"against them was changed: {paths}"
        )
        yield Finding("pins.guard", summary, paths, "as written", fix=SetGuard(present=True))
    # The release of the last hold usually takes the guard with it.
    is_releasing = bool(facts.packages.our_holds & facts.packages.held)
    if guard.is_written and not node.pin and not is_releasing:
        summary = "our guard against automatic updates is still in place, although pin is off"
        yield Finding("pins.unwanted", summary, "guarded", "no guard", fix=SetGuard(present=False))


def announcements(facts: Facts, findings: Sequence[Finding]) -> list[Finding]:
    """The guard comes with the holds of these findings' fixes, and overrides a site's setting."""
    path = facts.update_guard.reboot_file
    fixes = [finding.fix for finding in findings]
    if not (path and any(isinstance(fix, SetHolds | Transact) and fix.hold for fix in fixes)):
        return []
    summary = (
        f"holding the stack also turns off the Automatic-Reboot of {path}: to keep it, set it in "
        "/etc/apt/apt.conf.d/zz-reboot"
    )
    return [Finding("pins.automatic_reboot", summary, "on", "off", "warning")]
