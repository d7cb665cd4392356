"""What other components ask of the repositories: the files still to write, and the offers."""

from itertools import product

from provisioner.components.facts import Facts
from provisioner.components.node import Node
from provisioner.components.packages import exclusions
from provisioner.components.packages.facts import is_in_place
from provisioner.components.packages.families import family
from provisioner.components.packages.families.base import RepositoryName, same_uri
from provisioner.components.repositories.fixes import WriteRepositories
from provisioner.components.subscription import assess as subscription
from provisioner.model.finding import Deferred, Finding
from provisioner.packaging.distributions import MACHINES
from provisioner.packaging.offers import Offers
from provisioner.packaging.sources import Source, source_uris


def _duplicate(source: Source, facts: Facts) -> str:
    """Why our file has to go, if it is because another file now lists the same repository."""
    if source.text or source.name == "distro":
        return ""
    machine = facts.host.machine
    entries = [entry for entry in facts.packages.sources if entry.enabled]
    own_entries = [entry for entry in entries if entry.file == source.path]
    other_entries = [entry for entry in entries if entry.file != source.path]
    for own, other in product(own_entries, other_entries):
        uri = other.uri.replace("$(ARCH)", MACHINES[machine].apt).replace("$basearch", machine)
        if same_uri(uri, own.uri):
            summary = f"{other.file} lists the {source.name} repository too"
            if other.signed_by != own.signed_by:
                summary += ", with another key file, which stops apt"
            return f"{summary}: our file gives way to it"
    return ""


def source_finding(source: Source, facts: Facts) -> Finding:
    """The finding whose fix writes or removes this file."""
    fix = WriteRepositories((source.described(),))
    wanted = ", ".join(source_uris(source)) or "no file"
    if source.path in facts.packages.files:
        summary = f"our file for the {source.name} repository, or its key, is not as it should be"
        summary = _duplicate(source, facts) or summary
        return Finding("repositories.changed", summary, source.path, wanted, fix=fix)
    what = "lacks components that the driver needs" if source.name == "distro" else "is not set up"
    summary = f"the {source.name} repository {what}"
    return Finding("repositories.missing", summary, f"no {source.name} source", wanted, fix=fix)


def pending_sources(node: Node, facts: Facts, *names: RepositoryName) -> tuple[Source, ...]:
    """The files to write before these repositories can be used. They are known to answer."""
    sources = map(family(node, facts).source, names)
    return tuple(source for source in sources if not is_in_place(source, facts.packages))


def pending_base_sources(node: Node, facts: Facts) -> tuple[Source, ...]:
    """What is pending for the distribution's own packages."""
    if any(finding.fix for finding in subscription.assess(node, facts)):
        raise Deferred("choose packages, once Red Hat's repositories can be read")
    return pending_sources(node, facts, *family(node, facts).base_repositories())


def find_offers(
    node: Node,
    facts: Facts,
    names: tuple[RepositoryName, ...],
    pattern: str,
    globs: tuple[str, ...] = (),
) -> tuple[Offers, tuple[Source, ...], str]:
    """The packages on offer, the files to write first, and the package manager's complaints."""
    sources = (*pending_base_sources(node, facts), *pending_sources(node, facts, *names))
    package_family = family(node, facts)
    found, trouble = package_family.offers(sources, pattern, globs)
    if "toolkit" in names:
        # All of the toolkit's packages are needed, so whatever hides one of them is a cause.
        everything = package_family.offers_with_hidden(sources, pattern, globs)
        trouble = f"{trouble}\n{exclusions.of_hidden(facts, everything, found, everything)}".strip()
    return found, sources, trouble
