"""Repository files: ours, and the entries of any."""

import base64
import hashlib
import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import asdict, dataclass

from provisioner.packaging.distributions import Manager
from provisioner.remote.network import stored

_PLACES = {
    "apt": (
        "/etc/apt/sources.list.d/provisioner-{}.sources",
        "/etc/apt/keyrings/provisioner-{}.gpg",
    ),
    "dnf": ("/etc/yum.repos.d/provisioner-{}.repo", "/etc/pki/rpm-gpg/RPM-GPG-KEY-provisioner-{}"),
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
        return _PLACES[self.manager][0].format(self.name)

    @property
    def key_path(self) -> str:
        return _PLACES[self.manager][1].format(self.name)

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
    """That of the key's file, if the inventory holds the key itself."""
    key = stored(base64.b64decode(source.key_data), source.key_path)
    return hashlib.sha256(key).hexdigest() if source.key_data else ""


def source_uris(source: Source) -> list[str]:
    return sorted({entry.uri for entry in source_entries(source.path, source.text)})


def source_entries(path: str, text: str) -> Iterator[SourceEntry]:
    return (_dnf_entries if path.endswith(".repo") else _apt_entries)(path, text)


def _dnf_entries(path: str, text: str) -> Iterator[SourceEntry]:
    for id, body in re.findall(r"(?ms)^\[([^]\n]+)\](.*?)(?=^\[|\Z)", text):
        fields = dict(re.findall(r"(?m)^(\w+)[ \t]*=[ \t]*(\S*)", body))
        uri = fields.get("baseurl") or fields.get("mirrorlist") or fields.get("metalink", "")
        enabled = fields.get("enabled", "1").lower() in ("1", "true", "yes")
        yield SourceEntry(path, uri.rstrip("/"), id, enabled=enabled)


def _apt_entries(path: str, text: str) -> Iterator[SourceEntry]:
    if not path.endswith(".sources"):
        for options, uri, suite, rest in re.findall(
            r"(?m)^[ \t]*deb[ \t]+(?:\[([^]]*)\][ \t]+)?(\S+)[ \t]+(\S+)(.*)", text
        ):
            key = re.search(r"signed-by=(\S+)", options)
            yield SourceEntry(
                path, uri.rstrip("/"), suite, tuple(rest.split()), key[1] if key else ""
            )
        return
    for stanza in re.split(r"\n[ \t\r]*\n", text):
        pairs = re.findall(r"(?m)^([\w-]+):[ \t]*(.*(?:\n[ \t].*)*)", stanza)
        fields = defaultdict(str, {name.lower(): value.rstrip() for name, value in pairs})
        if "deb" in fields["types"].split() and fields["enabled"].lower() not in ("no", "false"):
            components = tuple(fields["components"].split())
            for uri in fields["uris"].split():
                for suite in fields["suites"].split():
                    yield SourceEntry(path, uri.rstrip("/"), suite, components, fields["signed-by"])
