"""Installed packages and configured repositories."""

import glob
import hashlib
import re
import shutil

from .. import redact
from ..shell import Reply, must, read, read_bytes

_FORMAT = "${db:Status-Abbrev}|${Package}|${Architecture}|${Version}\n"
_RELEVANT = re.compile(
    r"^h|^.[^icn]|\|(linux-|[^|]*(nvidia|cuda|nvcuvid|nvoptix|nvlsm|nvsdm|dkms))"
)


def collect() -> Reply:
    if not shutil.which("dpkg-query"):
        return {}
    listing = must(["dpkg-query", "--show", "--showformat", _FORMAT], 60)
    paths = ["/etc/apt/sources.list"]
    paths += sorted(
        p for kind in ("list", "sources") for p in glob.glob(f"/etc/apt/sources.list.d/*.{kind}")
    )
    sources = {path: re.sub(r"(?m)^[ \t]*#.*\n?|[ \t]#.*", "", read(path) or "") for path in paths}
    keys = {
        path: _digest(read_bytes(path) or b"")
        for path in glob.glob("/etc/apt/keyrings/provisioner-*")
    }
    return {
        "dpkg": "\n".join(line for line in listing.splitlines() if _RELEVANT.search(line)),
        "sources": {
            path: text if "/provisioner-" in path else redact.repository_urls(text)
            for path, text in sources.items()
        },
        "keys": keys,
        # Answers about packages hold for as long as this stays the same.
        "fingerprint": _digest(repr([listing, sources, sorted(keys.items())]).encode()),
    }


def _digest(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()
