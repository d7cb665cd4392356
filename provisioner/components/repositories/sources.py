"""What other components ask of the repositories: the files still to write, and the offers."""

from provisioner.components.facts import Facts
from provisioner.components.node import Node
from provisioner.components.packages import exclusions
from provisioner.components.packages import facts as packages
from provisioner.components.packages.families import family
from provisioner.components.packages.families.base import Name, same
from provisioner.components.repositories.fixes import WriteRepositories
from provisioner.components.subscription import assess as subscription
from provisioner.model.finding import Deferred, Finding
from provisioner.packaging.distributions import MACHINES
from provisioner.packaging.offers import Offers
from provisioner.packaging.sources import Source, source_uris


def _duplicate(source: Source, facts: Facts) -> str:
    """Why our file has to go, if it is because another file now lists the same repository."""
    architecture = MACHINES[facts.host.machine].apt
    entries = [entry for entry in facts.packages.sources if entry.enabled]
    for ours in (entry for entry in entries if entry.file == source.path and not source.text):
        for other in (entry for entry in entries if entry.file != source.path):
            uri = other.uri.replace("$(ARCH)", architecture).replace(
                "$basearch", facts.host.machine
            )
            if not same(uri, ours.uri) or source.name == "distro":
                continue
            summary = f"{other.file} lists the {source.name} repository too"
            if other.signed_by != ours.signed_by:
                summary += ", with another key file, which stops apt"
            return f"{summary}: our file gives way to it"
    return ""


def source_finding(source: Source, facts: Facts) -> Finding:
    fix = WriteRepositories((source.described(),))
    wanted = ", ".join(source_uris(source)) or "no file"
    if source.path in facts.packages.files:
        summary = f"our file for the {source.name} repository, or its key, is not as it should be"
        summary = _duplicate(source, facts) or summary
        return Finding("repositories.changed", summary, source.path, wanted, fix=fix)
    what = "lacks components that the driver needs" if source.name == "distro" else "is not set up"
    summary = f"the {source.name} repository {what}"
    return Finding("repositories.missing", summary, f"no {source.name} source", wanted, fix=fix)


def pending_sources(node: Node, facts: Facts, *names: Name) -> tuple[Source, ...]:
    """The files to write before these repositories can be used. They are known to answer."""
    sources = map(family(node, facts).source, names)
    return tuple(source for source in sources if not packages.is_in_place(source, facts.packages))


def pending_base_sources(node: Node, facts: Facts) -> tuple[Source, ...]:
    """What is pending for the distribution's own packages."""
    if any(finding.fix for finding in subscription.assess(node, facts)):
        raise Deferred("choose packages, once Red Hat's repositories can be read")
    return pending_sources(node, facts, *family(node, facts).base_repositories())


def find_offers(
    node: Node, facts: Facts, names: tuple[Name, ...], pattern: str, globs: tuple[str, ...] = ()
) -> tuple[Offers, tuple[Source, ...], str]:
    """The packages that the node could get, the sources that takes, and any complaints."""
    sources = (*pending_base_sources(node, facts), *pending_sources(node, facts, *names))
    ours = family(node, facts)
    found, trouble = ours.offers(sources, pattern, globs)
    if "toolkit" in names:
        # All of the toolkit's packages are needed, so whatever hides one of them is a cause.
        everything = ours.offers_with_hidden(sources, pattern, globs)
        trouble = f"{trouble}\n{exclusions.of_hidden(facts, everything, found, everything)}".strip()
    return found, sources, trouble
