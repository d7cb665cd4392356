"""The guard is intact once it has been written, and goes when `pin` is off.

That a node has none is no finding: it gets one with the next hold or transaction.
"""

from collections.abc import Iterator

from provisioner.components.automatic_updates.fixes import SetGuard
from provisioner.components.facts import Facts
from provisioner.components.node import Node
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
