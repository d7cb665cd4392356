"""Our own files, and both ends of an edit to others' files, which the controller merges."""

import base64
import difflib
import os
from typing import List, Optional

from provisioner.remote import journal
from provisioner.remote.shell import Failure, Reply, change, put, read_bytes


def decode(text: Optional[str]) -> Optional[bytes]:
    return None if text is None else base64.b64decode(text)


def write(path: str, text: Optional[str], mode: str, check: bool) -> Reply:
    """A file that is wholly ours. `mode`, in octal, is for a new one. With no text, it goes."""
    old = read_bytes(path)
    new = None if text is None else text.encode()
    return change(file_diff(path, old, new), check, lambda: put(path, new, int(mode, 8)))


def file_diff(path: str, old: Optional[bytes], new: Optional[bytes]) -> List[str]:
    """Only for files of ours, which hold no secrets."""
    if old == new:
        return []
    before, after = ((data or b"").decode("utf-8", "replace").splitlines() for data in (old, new))
    return list(difflib.unified_diff(before, after, path, path, lineterm="")) or [f"~ {path}"]


def fetch(path: str) -> Reply:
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
    if check:
        return {"changed": old != new}
    return {"changed": swap(path, decode(old), decode(new))}
