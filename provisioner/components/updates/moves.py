"""What `--update` moves on one node."""

from collections.abc import Sequence

from provisioner.components.facts import Facts
from provisioner.components.node import Node
from provisioner.components.updates import stack, system
from provisioner.components.updates.wanted import Proposal, Versions
from provisioner.model.finding import Finding
from provisioner.packaging.versions import satisfies

# Each asks its own questions, and one round trip answers them all.
ASSESSMENTS = (stack.assess, system.assess)


def must_wait(node: Node, facts: Facts, findings: Sequence[Finding]) -> bool:
    """An update starts from a whole driver and kernel, so these findings' repairs go first."""
    requests = [each.package_request for each in findings if each.package_request]
    if any(request.driver or request.kernel or facts.packages.broken for request in requests):
        return True
    if node.driver.owner != "host":
        return False
    module, library = facts.boot.module, facts.driver.library
    return not (module and module.version == library and satisfies(library, node.driver.version))


def proposal(facts: Facts, found: Sequence[Finding], operations: Sequence[str]) -> Proposal:
    """`found` are the findings of `ASSESSMENTS`, and `operations` the solved transaction."""
    driver, kernel, items = "", "", list(operations)
    for request in [each.package_request for each in found if each.package_request]:
        if request.driver and request.driver != facts.driver.library:
            driver = request.driver
        if request.kernel and request.kernel != facts.boot.next:
            kernel = request.kernel
        items += request.transaction.install
    packages = dict(item.split("=") for item in items if "=" in item)
    remarks = tuple(each for each in found if not each.package_request)
    return Proposal(Versions(driver, kernel, packages), remarks)
