"""Driver, modules, toolkit and kernel are held as one, so that no upgrade splits them."""

from collections.abc import Iterator

from provisioner.catalog.packages import gpu_stack
from provisioner.components.finding import Finding
from provisioner.components.fixes import SetHolds
from provisioner.facts.model import Facts
from provisioner.inventory.model import Node


def stack(facts: Facts) -> set[str]:
    return gpu_stack(facts.packages.installed, {facts.boot.running, facts.boot.next})


def assess(node: Node, facts: Facts) -> Iterator[Finding]:
    wanted = stack(facts) if node.pin else set()
    # On a bare node, the transaction that installs the driver places the holds.
    if facts.driver.library and (unheld := tuple(sorted(wanted - facts.packages.held))):
        count = f"{len(unheld)} GPU stack package{'s' * (len(unheld) > 1)}"
        summary = f"{count} can be upgraded under the loaded driver"
        yield Finding("pins.missing", summary, ", ".join(unheld), "held", fix=SetHolds(hold=unheld))
    if spare := tuple(sorted((facts.packages.our_holds & facts.packages.held) - wanted)):
        reason = "they have left the GPU stack" if node.pin else "pin is off"
        summary = f"packages are still held by this tool, although {reason}"
        fix = SetHolds(release=spare)
        yield Finding("pins.unwanted", summary, ", ".join(spare), "not held", fix=fix)
