"""What the choice of a driver needs to know of IMEX. An installed one follows as a companion."""

from collections.abc import Iterable

from provisioner.components.facts import Facts
from provisioner.components.imex import names
from provisioner.components.imex.probe import RECORD
from provisioner.components.node import Node
from provisioner.packaging import package_names
from provisioner.packaging.versions import upstream


def installed_versions(facts: Facts) -> set[str]:
    installed = package_names.without_transitional(facts.packages.installed)
    return {upstream(installed[name]) for name in names.imex_packages_in(installed)}


def must_be_added(node: Node, facts: Facts) -> bool:
    is_wanted = bool(node.imex.domain) and node.driver.owner == "host"
    return is_wanted and not installed_versions(facts)


def claims(node: Node, facts: Facts, install: Iterable[str]) -> dict[str, tuple[str, ...]]:
    """A package that we add is ours, and so is its successor under another name."""
    was_ours = bool(facts.imex and facts.imex.our_packages)
    coming = names.imex_packages_in(package_names.without_versions(install))
    return {RECORD: tuple(coming)} if coming and (was_ours or must_be_added(node, facts)) else {}
