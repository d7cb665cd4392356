"""The container runtimes' files that we created, and whether each still holds only our work.

nvidia-ctk writes files of the same names, and JSON has no comments to mark one with. So the journal
has the digests of what we wrote, and the note of a release has them after it.
"""

import hashlib
import json
import os
import re
from typing import Any, Dict, Iterator, List, Optional, Set

from provisioner.remote import filesystem, journal, released
from provisioner.remote.shell import read, read_bytes

_RUNTIME_FILE = re.compile(r"/etc/(containerd|crio|docker|k0s)/.*\.(toml|json):")


def digest(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()


def load() -> Dict[str, List[str]]:
    """Return, for each path, the digest of every content that was wholly ours."""
    record = journal.load()
    note = released.load() or {}
    found: Dict[str, List[str]] = {
        **note.get("created_files", {}),
        **record.get("created_files", {}),
    }
    for path, lines in _journalled_lines(record).items():
        if path not in found and _has_only(path, lines):
            found[path] = [digest(read_bytes(filesystem.ROOT + path) or b"")]
    return found


def note_write(path: str, old: Optional[bytes], new: bytes) -> None:
    """Record a write before it is made, so that a killed run leaves no file that nobody owns."""
    digests = load().get(path, [])
    if old is None or digest(old) in digests:
        with journal.editing() as record:
            record.setdefault("created_files", {})[path] = sorted({*digests, digest(new)})


def _journalled_lines(record: Dict[str, Any]) -> Dict[str, Set[str]]:
    """Return the lines that entries added to each file. Earlier versions kept no digests."""
    found: Dict[str, Set[str]] = {}
    for entry in record["entries"]:
        for change in entry.get("changes", ()):
            diff = change.get("diff")
            if diff and _RUNTIME_FILE.fullmatch(diff[0]):
                lines = found.setdefault(diff[0].rstrip(":"), set())
                lines.update(line[len("+ ") :] for line in diff[1:])
    return found


def _has_only(path: str, written: Set[str]) -> bool:
    """Return whether the file, and any backup of it, has only lines that we wrote.

    A file that was there before us has a backup, which is empty or has other lines.
    """
    backup = os.path.join(journal.FOLDER, "backups", path.lstrip("/"))
    copies = (
        [filesystem.ROOT + path, backup] if os.path.exists(backup) else [filesystem.ROOT + path]
    )
    return all(lines and lines <= written for lines in map(_lines, copies))


def _lines(path: str) -> Set[str]:
    """Return the file's lines, as an entry of the journal would have them."""
    text = read(path) or ""
    if not path.endswith(".json"):
        return {line.strip() for line in text.splitlines() if line.strip()}
    try:
        return set(_as_toml([], json.loads(text)))
    except (ValueError, AttributeError):
        return set()


def _as_toml(names: List[str], table: Dict[str, Any]) -> Iterator[str]:
    for key, value in table.items():
        if value and isinstance(value, dict):
            yield from _as_toml([*names, key], value)
            continue
        if names:
            yield f"[{'.'.join(names)}]"
        yield f"{key} = {json.dumps(value)}"
