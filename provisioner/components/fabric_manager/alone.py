"""Without the driver's component, which otherwise installs Fabric Manager with the driver."""

from collections.abc import Iterator
from dataclasses import replace

from provisioner.components.driver import choice, working
from provisioner.components.fabric_manager.installation import (
    fabric_package_problem,
    manages_fabric_manager,
)
from provisioner.components.facts import Facts
from provisioner.components.node import Node
from provisioner.model.finding import Finding


def assess(node: Node, facts: Facts) -> Iterator[Finding]:
    if not manages_fabric_manager(node, facts):
        return
    yield from working.assess(node, facts)
    problem, module = fabric_package_problem(facts), facts.boot.module
    if not problem or not facts.driver.library:
        return
    # Only the version that is installed will do. Any other is for the driver's role to choose.
    if module and module.version == facts.driver.library == node.driver.version:
        request = choice.choose_driver(node, facts, (module.flavor,), driver_may_stay=True)
        problem = replace(problem, package_request=request)
    yield problem
