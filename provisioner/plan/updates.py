"""The part of a plan that `--update` asks for. It is worked out after all the rest."""

from collections.abc import Sequence

from provisioner.components.driver.staying import module_that_stays
from provisioner.components.facts import Facts
from provisioner.components.node import Node
from provisioner.components.packages.families import family
from provisioner.components.packages.fixes import Transact
from provisioner.components.updates import stack, system
from provisioner.components.updates.wanted import Proposal, Versions
from provisioner.model.finding import Disruption, Finding, Later, PackageRequest
from provisioner.packaging.versions import satisfies
from provisioner.plan.draft import Draft

# Each asks its own questions, and one round trip answers them all.
_ASSESSMENTS = (stack.assess, system.assess)


def with_first_driver(node: Node, facts: Facts) -> Node:
    """Until the node has a driver of its branch, it wants the very one that the plan showed."""
    shown = node.updates.first_driver
    if shown and not satisfies(facts.driver.library or "", node.driver.version):
        return node.with_driver_version(shown)
    return node


def add_to(draft: Draft, node: Node, facts: Facts) -> list[Finding] | None:
    """Returns the update's findings, or None if none is wanted or it cannot be worked out yet."""
    if not node.updates.are_wanted:
        return None
    if draft.questions or draft.is_blocked or _must_wait(node, facts, draft.findings):
        level = _expected_disruption(node, facts)
        summary = "look for updates, once that is done"
        draft.later.append(Later(summary, level, mends=("updates.*",), installs=True))
        return None
    draft.add(node.updates.remarks)
    first_of_update = len(draft.findings)
    unfinished = list(_ASSESSMENTS)
    for assessment in _ASSESSMENTS:
        with draft.catching_early_exits():
            draft.add(assessment(node, facts))
            unfinished.remove(assessment)
    return None if unfinished else draft.findings[first_of_update:]


def proposal(draft: Draft, node: Node, facts: Facts, found: Sequence[Finding]) -> Proposal | None:
    """What the node offers its like, once the transaction is solved. `found` is from `add_to`."""
    if node.updates.versions or draft.questions:
        return None
    solved = (each.fix.operations for each in draft.findings if isinstance(each.fix, Transact))
    driver, kernel, items = "", "", list(next(solved, ()))
    for request in [each.package_request for each in found if each.package_request]:
        if request.driver and request.driver != facts.driver.library:
            driver = request.driver
        if request.kernel and request.kernel != facts.boot.next:
            kernel = request.kernel
        items += request.transaction.install
    packages = dict(item.split("=") for item in items if "=" in item)
    remarks = tuple(each for each in found if not each.package_request)
    return Proposal(Versions(driver, kernel, packages), remarks)


def _must_wait(node: Node, facts: Facts, findings: Sequence[Finding]) -> bool:
    """An update starts from a whole driver and kernel, so these findings' repairs go first."""
    requests = [each.package_request for each in findings if each.package_request]
    if any(request.driver or request.kernel or facts.packages.broken for request in requests):
        return True
    if node.updates.system and any(_fits_what_is_installed(each, facts) for each in requests):
        return True
    return node.driver.owner == "host" and not module_that_stays(node, facts)


def _fits_what_is_installed(request: PackageRequest, facts: Facts) -> bool:
    """Such as a missing part of DCGM, which comes at the version that an update would replace."""
    installed = facts.packages.installed
    return any(installed.get(name) == each for name, each in request.transaction.prefer.items())


def _expected_disruption(node: Node, facts: Facts) -> Disruption:
    """Of an update whose packages are not known yet. A yes to the plan permits this much."""
    any_package_may_ask = bool(family(node, facts).reboot_after(()))
    if node.updates.driver or node.updates.kernel or any_package_may_ask:
        return Disruption.REBOOT
    return Disruption.RESTART
