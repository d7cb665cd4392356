"""The node's own record: which holds are ours, and what was done here. See docs/formats.md."""

import fcntl
import json
import os
import time
from contextlib import contextmanager
from typing import Any, Dict, Iterator, Optional

from provisioner.remote.shell import Failure, make_folder, put, read

FOLDER = "/var/lib/provisioner"
VERSION = 1
MAX_ENTRIES = 200


@contextmanager
def exclusive() -> Iterator[None]:
    """Serialise changes to the folder's files."""
    make_folder(FOLDER, 0o700)
    descriptor = os.open(FOLDER, os.O_RDONLY)
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX)
        yield
    finally:
        os.close(descriptor)


def load_document(name: str, shape: Dict[str, type]) -> Optional[Dict[str, Any]]:
    path = os.path.join(FOLDER, name)
    text = read(path)
    if text is None:
        return None
    try:
        document: Dict[str, Any] = json.loads(text)
        version = int(document["version"])
    except (ValueError, KeyError, TypeError):
        version = 0
    if version > VERSION:
        raise Failure(f"{path} has format {version}, from a newer release: upgrade provisioner")
    if version < 1 or not all(isinstance(document.get(k), kind) for k, kind in shape.items()):
        raise damaged(name)
    return document


def damaged(name: str) -> Failure:
    return Failure(f"{os.path.join(FOLDER, name)} is damaged: restore it, or move it aside")


def save_document(name: str, document: Optional[Dict[str, Any]]) -> None:
    data = None if document is None else json.dumps(document, indent=1).encode() + b"\n"
    put(os.path.join(FOLDER, name), data, 0o600)


def exists() -> bool:
    return os.path.exists(os.path.join(FOLDER, "journal.json"))


def load() -> Dict[str, Any]:
    journal = load_document("journal.json", {"holds": list, "entries": list})
    if journal and not isinstance(journal.get("health", {}), dict):
        raise damaged("journal.json")
    return journal or {"version": VERSION, "holds": [], "entries": []}


@contextmanager
def editing() -> Iterator[Dict[str, Any]]:
    with exclusive():
        journal = load()
        yield journal
        del journal["entries"][:-MAX_ENTRIES]
        save_document("journal.json", journal)


def now() -> str:
    return time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime())


def as_done(entry: Dict[str, Any]) -> Dict[str, Any]:
    """The entry of something that took no time."""
    moment = now()
    return dict(entry, started=moment, ended=moment, outcome="done")


def begin(entry: Dict[str, Any]) -> None:
    with editing() as journal:
        journal["entries"].append(dict(entry, started=now(), outcome="started"))
        if any(change["disruption"] != "safe" for change in entry.get("changes", ())):
            journal["disrupted"] = True


def finish(run: str, outcome: str) -> None:
    with editing() as journal:
        for entry in journal["entries"]:
            if entry.get("run") == run and entry.get("outcome") == "started":
                entry.update(outcome=outcome, ended=now())
