"""Where packages come from. A repository is added if the inventory names it or a fix needs it."""

import base64
import hashlib
from collections.abc import Iterator
from dataclasses import replace
from typing import Literal

from provisioner.catalog.systems import CUDA_URL, MACHINES, TOOLKIT_URL
from provisioner.components.finding import Finding, Refusal
from provisioner.components.fixes import WriteRepositories
from provisioner.facts import apt, questions
from provisioner.facts.model import Facts, SourceEntry
from provisioner.facts.questions import Source
from provisioner.inventory.model import Node, Repository
from provisioner.remote.redact import HIDDEN, repository_urls

Name = Literal["distro", "cuda", "toolkit"]


def assess(node: Node, facts: Facts) -> Iterator[Finding]:
    in_use: dict[Name, bool] = {
        "distro": True,
        "cuda": node.driver.source == "nvidia",
        "toolkit": node.toolkit.owner == "host",
    }
    for name, used in in_use.items():
        named = used and getattr(node.repositories, name).url
        if named or Source(name, "").path in facts.packages.files:
            try:
                yield from (finding(source, facts) for source in pending(node, facts, name))
            except Refusal as refusal:
                # It stops the node only if a component needs a package from there.
                yield replace(refusal.finding, blocks=False)


def finding(source: Source, facts: Facts) -> Finding:
    fix = WriteRepositories((source.described(),))
    wanted = ", ".join(_uris(source)) or "no file"
    if source.path in facts.packages.files:
        summary = f"our file for the {source.name} repository, or its key, is not as it should be"
        return Finding("repositories.changed", summary, source.path, wanted, fix=fix)
    what = "lacks components that the driver needs" if source.name == "distro" else "is not set up"
    summary = f"the {source.name} repository {what}"
    return Finding("repositories.missing", summary, f"no {source.name} source", wanted, fix=fix)


def offers(
    node: Node, facts: Facts, names: tuple[Name, ...], pattern: str
) -> tuple[apt.Offers, tuple[Source, ...], str]:
    """The packages that the node could get, the sources that takes, and apt's complaints."""
    sources = tuple(source for name in names for source in pending(node, facts, name))
    [answer] = facts.ask(questions.offers(sources, pattern))
    if cause := questions.failure(answer):
        raise Refusal("repositories.unreachable", f"apt cannot list packages: {cause}", cause)
    return apt.offers(answer), sources, answer["trouble"]


def pending(node: Node, facts: Facts, name: Name) -> tuple[Source, ...]:
    """The file to write before the repository can be used, if any. It is known to answer."""
    settings: Repository = getattr(node.repositories, name)
    theirs = [entry for entry in facts.packages.sources if entry.file != Source(name, "").path]
    if name == "distro":
        source = _archive(settings, facts, theirs)
    else:
        source = _vendor(name, settings, facts, theirs)
    if _is_in_place(source, facts):
        return ()
    # More components of an archive that the node already uses need no proof.
    if source.text and (name != "distro" or settings.url):
        _prove([source], facts)
    return (source,)


def _uris(source: Source) -> list[str]:
    return sorted({entry.uri for entry in apt.source_entries(source.path, source.text)})


def _prove(sources: list[Source], facts: Facts) -> list[bool]:
    """Which of the sources answer. The first one must."""
    causes = [questions.failure(a) for a in facts.ask(*map(questions.reach, sources))]
    if causes[0]:
        name, where = sources[0].name, ", ".join(_uris(sources[0]))
        summary = f"the {name} repository at {where} cannot be used; see repositories.{name}"
        raise Refusal("repositories.unreachable", f"{summary}\n{causes[0]}", causes[0], where)
    return [not cause for cause in causes]


def _is_in_place(source: Source, facts: Facts) -> bool:
    digest = facts.packages.key_digests.get(source.key_path)
    if source.key_data:
        has_key = digest == hashlib.sha256(base64.b64decode(source.key_data)).hexdigest()
    else:
        has_key = bool(digest or not source.key_url)
    return has_key and facts.packages.files.get(source.path, "") == source.text


def _stanza(uri: str, suite: str, components: tuple[str, ...], signed_by: str) -> str:
    fields = {
        "URIs": uri,
        "Suites": suite,
        "Components": " ".join(components),
        "Signed-By": signed_by,
    }
    return "Types: deb\n" + "".join(f"{key}: {value}\n" for key, value in fields.items() if value)


def _keyed(name: Name, settings: Repository, default_url: str = "") -> Source:
    if settings.key and settings.key.content:
        return Source(name, "", key_data=settings.key.content)
    return Source(name, "", key_url=settings.key.location if settings.key else default_url)


def _same(first: str, second: str) -> bool:
    return len({repository_urls(uri).replace("file:///", "file:/") for uri in (first, second)}) == 1


def _vendor(name: Name, settings: Repository, facts: Facts, theirs: list[SourceEntry]) -> Source:
    architecture, cuda_architecture = MACHINES[facts.machine]
    if name == "cuda":
        folder = f"/{facts.system.cuda_folder}/{cuda_architecture}"
        uri = (settings.url or CUDA_URL) + folder
        key_url = f"{uri}/{facts.system.cuda_key}"
    else:
        folder = f"/stable/deb/{architecture}"
        uri = (settings.url or TOOLKIT_URL) + folder
        key_url = f"{settings.url or TOOLKIT_URL}/gpgkey"
    uris = [entry.uri.replace("$(ARCH)", architecture) for entry in theirs]
    # Unless the inventory names a URL, a mirror that someone set up by hand will do.
    if any(_same(uri, other) or (not settings.url and other.endswith(folder)) for other in uris):
        return Source(name, "")
    source = _keyed(name, settings, key_url)
    return replace(source, text=_stanza(uri, "/", (), source.key_path))


def _archive(settings: Repository, facts: Facts, theirs: list[SourceEntry]) -> Source:
    system = facts.system
    entries = [entry for entry in theirs if entry.suite in system.suites]
    if settings.url:
        uris = {entry.uri for entry in entries if _same(entry.uri, settings.url)}
        if not uris:
            return _mirror(settings, settings.url, facts)
    else:
        # PPAs also call themselves `noble main`, but have no pocket for updates or security.
        uris = {
            entry.uri
            for entry in entries
            if entry.suite != system.codename or entry.signed_by == system.keyring
        } or {e.uri for e in entries if e.uri.endswith(system.id) and "launchpad" not in e.uri}
    stanzas = {}
    for entry in entries:
        if entry.uri in uris and "main" in entry.components and HIDDEN not in entry.uri:
            present = {
                component
                for other in entries
                if other.suite == entry.suite and other.uri in uris
                for component in other.components
            }
            if missing := tuple(name for name in system.components if name not in present):
                # apt insists on the same key for every entry of one archive and suite.
                stanzas[entry.suite] = _stanza(entry.uri, entry.suite, missing, entry.signed_by)
    return Source("distro", "\n".join(stanzas.values()))


def _mirror(settings: Repository, url: str, facts: Facts) -> Source:
    """A mirror of the archive, with those pockets that it has."""
    system, source = facts.system, _keyed("distro", settings)
    key = source.key_path if settings.key else system.keyring
    stanzas = [_stanza(url, suite, system.components, key) for suite in system.suites]
    written = facts.packages.files.get(source.path, "")
    if stanzas[0] in written:
        present = [stanza in written for stanza in stanzas]
    else:
        present = _prove([replace(source, text=stanza) for stanza in stanzas], facts)
    return replace(
        source, text="\n".join(s for s, has in zip(stanzas, present, strict=True) if has)
    )
