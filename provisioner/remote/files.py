"""Our own files, and both ends of an edit to others' files, which the controller merges."""

import base64
import os
from typing import Optional

from provisioner.remote import journal
from provisioner.remote.shell import Failure, Reply, put, read_bytes


def decode(text: Optional[str]) -> Optional[bytes]:
    return None if text is None else base64.b64decode(text)


def write(path: str, text: str, check: bool) -> Reply:
    return {"changed": read_bytes(path) != text.encode() if check else put(path, text.encode())}


def fetch(path: str, check: bool) -> Reply:
    data = read_bytes(path)
    return {"content": None if data is None else base64.b64encode(data).decode()}


def swap(path: str, old: Optional[bytes], new: Optional[bytes]) -> bool:
    """Write `new` if the file still holds `old`, which is kept where no daemon watches."""
    if read_bytes(path) != old:
        raise Failure(f"{path} changed while it was being edited: run again")
    if old is not None and old != new:
        with journal.exclusive():
            put(os.path.join(journal.FOLDER, "backups", path.lstrip("/")), old, 0o600)
    return put(path, new)


def replace(path: str, old: Optional[str], new: Optional[str], check: bool) -> Reply:
    return {"changed": old != new if check else swap(path, decode(old), decode(new))}
