"""Where packages come from. A repository is added if the inventory names it or a fix needs it."""

from collections.abc import Iterator
from dataclasses import replace

from provisioner.components.facts import Facts
from provisioner.components.node import Node
from provisioner.components.packages.families import family
from provisioner.components.repositories.sources import pending_sources, source_finding
from provisioner.model.finding import Finding, Refusal
from provisioner.packaging.sources import SourceEntry


def assess(node: Node, facts: Facts) -> Iterator[Finding]:
    package_family = family(node, facts)
    for name, is_named in package_family.repositories().items():
        if is_named or package_family.empty_source(name).path in facts.packages.files:
            try:
                yield from (
                    source_finding(source, facts) for source in pending_sources(node, facts, name)
                )
            except Refusal as refusal:
                # It stops the node only if a component needs a package from there.
                yield replace(refusal.finding, blocks=False)
    if not facts.packages.from_first_release:
        yield from _conflicts(facts)


def _conflicts(facts: Facts) -> Iterator[Finding]:
    """apt stops at a repository that is listed with two keys. We can remove only our own file."""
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
