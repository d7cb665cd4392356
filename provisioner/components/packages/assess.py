"""Package transactions that were cut off, and what they left undone."""

import re
from collections.abc import Iterator
from dataclasses import replace

from provisioner.components.driver import companions
from provisioner.components.facts import Facts
from provisioner.components.node import Node
from provisioner.components.packages.interruption import interrupted_transaction
from provisioner.components.repositories.sources import find_offers
from provisioner.model.finding import Finding, PackageRequest
from provisioner.packaging.questions import Transaction
from provisioner.packaging.versions import satisfies, upstream


def assess(node: Node, facts: Facts) -> Iterator[Finding]:
    if interrupted := interrupted_transaction(node, facts):
        yield interrupted
    if node.driver.owner == "host":
        yield from _owed_companions(node, facts)


def _owed_companions(node: Node, facts: Facts) -> Iterator[Finding]:
    """Companions that a change of driver removed, and was cut off before it replaced.

    While the driver itself is wrong, its own repair brings them.
    """
    library, module, owed = facts.driver.library, facts.boot.module, facts.packages.owed
    if not (module and module.version == library and satisfies(library, node.driver.version)):
        return
    names = sorted(name for name in companions.owed(facts) if upstream(owed[name]) == library)
    if not names or facts.packages.broken:
        return
    pattern = "|".join(re.escape(name.partition(":")[0]) for name in names)
    offers, sources, _ = find_offers(node, facts, (), pattern)
    found = [o for name in names for o in offers.get(name, []) if o.version == owed[name]]
    summary = f"a change of driver was cut off before it installed {', '.join(names)}"
    problem = Finding("packages.interrupted", summary, ", ".join(names), "installed")
    install = tuple(sorted({f"{offer.name}={offer.version}" for offer in found}))
    if not install:
        yield replace(
            problem, summary=f"{summary}, and they are no longer on offer", severity="warning"
        )
        return
    yield replace(problem, package_request=PackageRequest(Transaction(install), sources))
