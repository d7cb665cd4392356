"""Where packages come from. A repository is added if the inventory names it or a fix needs it."""

from collections.abc import Iterator
from dataclasses import replace

from provisioner.components import subscription
from provisioner.components.families import family
from provisioner.components.families.base import Name
from provisioner.components.finding import Deferred, Finding, Refusal
from provisioner.components.fixes import WriteRepositories
from provisioner.facts import packages
from provisioner.facts.model import Facts
from provisioner.facts.packages import Offers
from provisioner.facts.questions import Source
from provisioner.inventory.model import Node


def assess(node: Node, facts: Facts) -> Iterator[Finding]:
    ours = family(node, facts)
    for name, is_named in ours.repositories().items():
        if is_named or ours.blank(name).path in facts.packages.files:
            try:
                yield from (finding(source, facts) for source in pending(node, facts, name))
            except Refusal as refusal:
                # It stops the node only if a component needs a package from there.
                yield replace(refusal.finding, blocks=False)


def finding(source: Source, facts: Facts) -> Finding:
    fix = WriteRepositories((source.described(),))
    wanted = ", ".join(packages.uris(source)) or "no file"
    if source.path in facts.packages.files:
        summary = f"our file for the {source.name} repository, or its key, is not as it should be"
        return Finding("repositories.changed", summary, source.path, wanted, fix=fix)
    what = "lacks components that the driver needs" if source.name == "distro" else "is not set up"
    summary = f"the {source.name} repository {what}"
    return Finding("repositories.missing", summary, f"no {source.name} source", wanted, fix=fix)


def pending(node: Node, facts: Facts, *names: Name) -> tuple[Source, ...]:
    """The files to write before these repositories can be used. They are known to answer."""
    sources = map(family(node, facts).source, names)
    return tuple(source for source in sources if not packages.is_in_place(source, facts.packages))


def base(node: Node, facts: Facts) -> tuple[Source, ...]:
    """What is pending for the distribution's own packages."""
    if any(finding.fix for finding in subscription.assess(node, facts)):
        raise Deferred("choose packages, once Red Hat's repositories can be read")
    return pending(node, facts, *family(node, facts).base_repositories())


def offers(
    node: Node, facts: Facts, names: tuple[Name, ...], pattern: str
) -> tuple[Offers, tuple[Source, ...], str]:
    """The packages that the node could get, the sources that takes, and any complaints."""
    sources = (*base(node, facts), *pending(node, facts, *names))
    found, trouble = family(node, facts).offers(sources, pattern)
    return found, sources, trouble
