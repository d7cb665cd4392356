"""Where packages come from. A repository is added if the inventory names it or a fix needs it."""

from collections.abc import Iterator
from dataclasses import replace

from provisioner.components.facts import Facts
from provisioner.components.node import Node
from provisioner.components.packages import exclusions
from provisioner.components.packages import facts as packages
from provisioner.components.packages.families import family
from provisioner.components.packages.families.base import Name, same
from provisioner.components.repositories.fixes import WriteRepositories
from provisioner.components.subscription import assess as subscription
from provisioner.model.finding import Deferred, Finding, Refusal
from provisioner.packaging.distributions import MACHINES
from provisioner.packaging.offers import Offers
from provisioner.packaging.sources import Source, SourceEntry, source_uris


def assess(node: Node, facts: Facts) -> Iterator[Finding]:
    ours = family(node, facts)
    for name, is_named in ours.repositories().items():
        if is_named or ours.blank(name).path in facts.packages.files:
            try:
                yield from (finding(source, facts) for source in pending(node, facts, name))
            except Refusal as refusal:
                # It stops the node only if a component needs a package from there.
                yield replace(refusal.finding, blocks=False)
    if facts.packages.has_relations:
        yield from _conflicts(facts)


def _conflicts(facts: Facts) -> Iterator[Finding]:
    """apt stops at one repository with two keys. A file of ours gives way, and no other can."""
    first: dict[tuple[str, str], SourceEntry] = {}
    for entry in facts.packages.sources:
        if not entry.signed_by.startswith("/") or "/provisioner-" in entry.file:
            continue
        other = first.setdefault((entry.uri, entry.suite), entry)
        if other.signed_by != entry.signed_by:
            summary = (
                f"{other.file} and {entry.file} list {entry.uri} with different keys, so apt can "
                "install nothing: remove one of the two entries"
            )
            keys = f"{other.signed_by}, {entry.signed_by}"
            yield Finding("repositories.conflict", summary, keys, "one key", "warning")
            return


def _duplicate(source: Source, facts: Facts) -> str:
    """Why our file has to go, if it is because another file now lists the same repository."""
    architecture = MACHINES[facts.host.machine][0]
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


def finding(source: Source, facts: Facts) -> Finding:
    fix = WriteRepositories((source.described(),))
    wanted = ", ".join(source_uris(source)) or "no file"
    if source.path in facts.packages.files:
        summary = f"our file for the {source.name} repository, or its key, is not as it should be"
        summary = _duplicate(source, facts) or summary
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
    node: Node, facts: Facts, names: tuple[Name, ...], pattern: str, globs: tuple[str, ...] = ()
) -> tuple[Offers, tuple[Source, ...], str]:
    """The packages that the node could get, the sources that takes, and any complaints."""
    sources = (*base(node, facts), *pending(node, facts, *names))
    ours = family(node, facts)
    found, trouble = ours.offers(sources, pattern, globs)
    if "toolkit" in names:
        # All of the toolkit's packages are needed, so whatever hides one of them is a cause.
        everything = ours.offers_with_hidden(sources, pattern, globs)
        trouble = f"{trouble}\n{exclusions.of_hidden(facts, everything, found, everything)}".strip()
    return found, sources, trouble
