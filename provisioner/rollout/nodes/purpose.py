"""What a node's turn is for: its disruption, and the versions that it goes from and to."""

from collections.abc import Mapping

from provisioner.components.packages.fixes import Transact
from provisioner.model.finding import Disruption
from provisioner.packaging.catalog import TOOLKIT
from provisioner.packaging.versions import upstream
from provisioner.rollout.turns.purpose import Purpose, reasons_for
from provisioner.status import Status


def purpose_of(status: Status, permitted: Disruption) -> Purpose:
    facts = status.facts
    assert facts
    changes = [change for change in status.plan.changes if change.disruption <= permitted]
    level = min(status.plan.forecast or Disruption.SAFE, permitted)
    requests = [r.package_request for each in changes for r in each.reasons if r.package_request]
    transactions = [change.fix for change in changes if isinstance(change.fix, Transact)]

    old_driver = facts.driver.loaded.version if facts.driver.loaded else facts.driver.library
    driver, kernel = old_driver, facts.boot.running
    if level == Disruption.REBOOT:
        is_removed = any(each.owes_reboot for each in transactions)
        driver, kernel = None if is_removed else facts.driver.library, facts.boot.next or kernel
    packages = dict(facts.packages.installed)
    for operation in (each for transaction in transactions for each in transaction.operations):
        name, _, version = operation.partition("=")
        packages[name.removesuffix("-")] = version
    return Purpose(
        disruption=str(level) if level else "none",
        **reasons_for(changes),
        old_driver=old_driver or "",
        new_driver=next((each.driver for each in requests if each.driver), driver or ""),
        old_kernel=facts.boot.running,
        new_kernel=next((each.kernel for each in requests if each.kernel), kernel),
        old_toolkit=_toolkit(facts.packages.installed),
        new_toolkit=_toolkit(packages),
    )


def _toolkit(packages: Mapping[str, str]) -> str:
    return upstream(next((packages[name] for name in TOOLKIT if packages.get(name)), ""))
