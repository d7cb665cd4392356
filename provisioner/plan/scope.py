"""The part of a node that is assessed: all of it, or what one component's role looks after."""

from dataclasses import dataclass
from functools import cache

from provisioner.components.component import Assessment, Component
from provisioner.components.facts import Facts
from provisioner.components.node import Node
from provisioner.components.order import COMPONENTS

BY_NAME = {component.name: component for component in COMPONENTS}


@dataclass(frozen=True)
class Scope:
    components: tuple[Component, ...]
    assessments: tuple[Assessment, ...]
    # Of the other components. Only a finding that stops changes or forbids a reboot counts.
    safeguards: tuple[Assessment, ...] = ()

    def includes(self, name: str) -> bool:
        return any(component.name == name for component in self.components)


@cache
def of(name: str | None) -> Scope:
    """The scope of a component's role. With no name, the whole node."""
    if name is None:
        return Scope(COMPONENTS, tuple(a for each in COMPONENTS for a in each.assessments))
    own = BY_NAME[name]
    names = {name, *own.needs}
    if own.installs_packages:
        names.add("subscription")
    inside = tuple(each for each in COMPONENTS if each.name in names)
    outside = tuple(each for each in COMPONENTS if each.name not in names)
    return Scope(
        inside,
        (*(a for each in inside for a in each.assessments), *own.when_alone),
        tuple(a for each in outside for a in each.safeguards),
    )


def as_found(node: Node, facts: Facts) -> Node:
    """A role that is used alone leaves the driver and the holds as they are, unless told."""
    if node.only_component is None:
        return node
    if node.driver.owner == "host" and not node.driver.version:
        node = node.with_driver_version(facts.driver.library or "")
    if node.only_component != "pins" and "pin" not in node.model_fields_set:
        node = node.model_copy(update={"pin": bool(facts.packages.our_holds)})
    return node
