"""The packages that a node's extras need, and those that go when one is no longer wanted."""

from provisioner.components.driver.candidates import DriverCandidates
from provisioner.components.driver_extras.names import PURPOSES, to_install
from provisioner.components.facts import Facts
from provisioner.components.node import Node
from provisioner.components.packages.families.base import Choice
from provisioner.model.finding import Refusal
from provisioner.packaging.package_names import purpose


def is_extra(name: str) -> bool:
    """Whether the module, CUDA and the GPUs' services work without this package."""
    return any(purpose(name) in purposes for purposes in PURPOSES.values())


def wanted(candidates: DriverCandidates, choice: Choice) -> set[str]:
    """The packages of the node's extras, for this choice of driver."""
    found = {
        name
        for extra in candidates.node.driver.extras
        for name in to_install(candidates.facts.distribution, choice.recipe.libraries, extra)
    }
    missing = ", ".join(sorted(name for name in found if not candidates.has(name, choice.version)))
    if missing:
        summary = (
            f"driver.extras needs {missing} at version {choice.version}, which is not on offer: "
            "mirror it, or take a driver that has it, by driver.version or --update driver"
        )
        raise Refusal("driver_extras.unavailable", summary, missing, choice.version)
    return found


def unwanted(node: Node, facts: Facts) -> set[str]:
    """What we added for an extra that is no longer wanted, unless another package needs it."""
    if node.driver.owner != "host" or not facts.driver_extras:
        return set()
    if node.only_component not in (None, "driver"):
        return set()  # no other role is told which extras are wanted
    ours = {
        each
        for extra, purposes in facts.driver_extras.added.items()
        if extra not in node.driver.extras
        for each in purposes
    }
    if not ours:
        return set()
    found = {name for name in facts.packages.installed if purpose(name) in ours}
    while True:
        depends = facts.packages.depends.items()
        needed = {each for name, needs in depends if name not in found for each in needs}
        if not needed & found:
            return found
        found -= needed
