"""The repository files that this tool writes, and the entries of any repository file."""

import base64
import hashlib
import re
from collections.abc import Iterator
from dataclasses import asdict, dataclass
from functools import lru_cache

from provisioner.packaging.distributions import Manager
from provisioner.packaging.node import ini
from provisioner.remote.network import stored

_FILES = {
    "apt": "/etc/apt/sources.list.d/provisioner-{}.sources",
    "dnf": "/etc/yum.repos.d/provisioner-{}.repo",
}
_KEY_FILES = {
    "apt": "/etc/apt/keyrings/provisioner-{}.gpg",
    "dnf": "/etc/pki/rpm-gpg/RPM-GPG-KEY-provisioner-{}",
}


@dataclass(frozen=True, order=True)
class Source:
    """A repository file of ours. One with no text is to be removed."""

    name: str
    text: str
    manager: Manager
    key_data: str = ""
    key_url: str = ""
    shared_key_path: str = ""  # a second place for the key, which other sources may name too

    @property
    def path(self) -> str:
        return _FILES[self.manager].format(self.name)

    @property
    def key_path(self) -> str:
        return _KEY_FILES[self.manager].format(self.name)

    def described(self) -> dict[str, str]:
        fields = {**asdict(self), "path": self.path, "key_path": self.key_path}
        if not self.shared_key_path:
            del fields["shared_key_path"]
        return fields


@dataclass(frozen=True)
class SourceEntry:
    file: str
    uri: str
    suite: str  # for dnf, the repository's id
    components: tuple[str, ...] = ()
    signed_by: str = ""
    enabled: bool = True


def key_digest(source: Source) -> str:
    """The digest that the key's file must have. Empty unless the inventory holds the key itself."""
    if not source.key_data:
        return ""
    return _digest_as_stored(source.key_data, source.key_path)


@lru_cache(64)
def _digest_as_stored(key_data: str, path: str) -> str:
    return hashlib.sha256(stored(base64.b64decode(key_data), path)).hexdigest()


def source_uris(source: Source) -> list[str]:
    return sorted({entry.uri for entry in source_entries(source.path, source.text)})


# Across a fleet, most of these files are the same.
@lru_cache(256)
def source_entries(path: str, text: str) -> tuple[SourceEntry, ...]:
    if path.endswith(".repo"):
        return tuple(_repo_entries(path, text))
    if path.endswith(".sources"):
        return tuple(_deb822_entries(path, text))
    return tuple(_one_line_entries(path, text))


def _repo_entries(path: str, text: str) -> Iterator[SourceEntry]:
    for id, options in ini.sections(text).items():
        uris = options.get("baseurl") or options.get("mirrorlist") or options.get("metalink", "")
        yield SourceEntry(
            path, ini.first_word(uris).rstrip("/"), id, enabled=ini.is_enabled(options)
        )


def _deb822_entries(path: str, text: str) -> Iterator[SourceEntry]:
    from debian.deb822 import Deb822  # slow, and not needed for every node

    # Deb822.iter_paragraphs would stop at the first paragraph that has no field.
    for stanza in map(Deb822, re.split(r"\n[ \t\r]*\n", text)):
        is_enabled = stanza.get("Enabled", "").lower() not in ("no", "false")
        if not is_enabled or "deb" not in stanza.get("Types", "").split():
            continue
        components = tuple(stanza.get("Components", "").split())
        signed_by = stanza.get("Signed-By", "").rstrip()
        for uri in stanza.get("URIs", "").split():
            for suite in stanza.get("Suites", "").split():
                yield SourceEntry(path, uri.rstrip("/"), suite, components, signed_by)


def _one_line_entries(path: str, text: str) -> Iterator[SourceEntry]:
    """The format of sources.list, which python-debian does not read."""
    line = r"(?m)^[ \t]*deb[ \t]+(?:\[([^]]*)\][ \t]+)?(\S+)[ \t]+(\S+)(.*)"
    for options, uri, suite, components in re.findall(line, text):
        key = re.search(r"signed-by=(\S+)", options)
        signed_by = key[1] if key else ""
        yield SourceEntry(path, uri.rstrip("/"), suite, tuple(components.split()), signed_by)
