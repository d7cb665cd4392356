"""What a component tells the rest of the program about itself."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any

from provisioner.components.facts import Facts
from provisioner.components.node import Node
from provisioner.model.finding import Finding, Later
from provisioner.model.fix import Fix

# It does no I/O. What the facts do not hold, it gets through `facts.ask`.
Assessment = Callable[[Node, Facts], Iterable[Finding | Later]]
# For each rule that a node's settings break: the setting to point at, and what to do about it.
BrokenRules = Iterator[tuple[str, str]]
# The keyword arguments of sections of the probe, by the section's name.
ProbeOptions = dict[str, dict[str, Any]]


def _no_options(node: Node) -> ProbeOptions:
    return {}


def _no_rules(node: Node) -> BrokenRules:
    return iter(())


@dataclass(frozen=True)
class Component:
    name: str  # of its folder, and of its role if it has fixes
    assessments: tuple[Assessment, ...]
    fixes: tuple[type[Fix], ...] = ()  # in the order in which they run
    probe_options: Callable[[Node], ProbeOptions] = _no_options
    rules: Callable[[Node], BrokenRules] = _no_rules  # across settings, checked before any SSH

    # The rest matters only when its role is used alone, from someone's own playbook.

    # The node's settings that the role takes, each with the start of its variables' names.
    variables: Mapping[str, str] = field(default_factory=dict)
    # The components that the role converges too, since its own work builds on theirs.
    needs: tuple[str, ...] = ()
    # If so, the role also registers the node, and takes the repositories' variables.
    installs_packages: bool = False
    # What the role checks in place of the components that it leaves out.
    when_alone: tuple[Assessment, ...] = ()
    # What every role checks, since it can stop all changes or forbid a reboot.
    safeguards: tuple[Assessment, ...] = ()
