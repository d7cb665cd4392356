"""Installed packages and configured repositories."""

import hashlib
import os
import re

from .. import managers, redact
from ..shell import Reply, read_bytes

# Gone after any boot, which is when the debt is paid.
REBOOT_OWED = "/run/provisioner.reboot"
_RELEVANT = re.compile(
    r"^h|^.[^i]|\|(linux-|kernel|[^|]*(nvidia|cuda|nvcuvid|nvoptix|nvlsm|nvsdm|dkms|versionlock)"
    r"|infiniband-diags\|)"
)


def collect() -> Reply:
    manager = managers.kind()
    listing = ["|".join(package) for package in manager.installed()]
    configuration = manager.configuration()
    sources = configuration["sources"]
    keys = {path: _digest(read_bytes(path) or b"") for path in sorted(configuration["keys"])}
    return {
        "listing": "\n".join(filter(_RELEVANT.search, listing)),
        "sources": {
            path: text if "/provisioner-" in path else redact.repository_urls(text)
            for path, text in sources.items()
        },
        "keys": keys,
        "can_hold": configuration["can_hold"],
        "reboot_owed": os.path.exists(REBOOT_OWED),
        # Answers about packages hold for as long as this stays the same.
        "fingerprint": _digest(repr([sorted(listing), sources, keys]).encode()),
    }


def _digest(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()
