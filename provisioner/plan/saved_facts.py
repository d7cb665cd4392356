"""Saved facts: one JSON file per node, holding the probe's raw reply. See docs/formats.md."""

import json
from collections.abc import Mapping
from pathlib import Path
from sys import intern
from typing import Any

from provisioner.model.reply import FactsError, Raw
from provisioner.packaging.questions import Answer

VERSION = 1


def save(folder: Path, name: str, raw: Raw | None, answers: Mapping[str, Answer]) -> None:
    """With no reply, an older file goes too: it would pass for today's state."""
    path = folder / f"{name}.json"
    if raw is None:
        path.unlink(missing_ok=True)
        return
    scratch = path.with_suffix(".partial")
    scratch.write_text(json.dumps({"version": VERSION, "probe": raw, "answers": answers}, indent=1))
    scratch.replace(path)


def load(folder: Path, name: str) -> tuple[Raw, dict[str, Answer]]:
    path = folder / f"{name}.json"
    try:
        document = json.loads(path.read_bytes(), object_pairs_hook=_with_shared_texts)
        if document["version"] != VERSION:
            raise FactsError(f"{path} has another format than {VERSION}: upgrade provisioner")
        return dict(document["probe"]), dict(document["answers"])
    except OSError as error:
        raise FactsError(f"{path}: {error.strerror}; `check --save-facts` writes it") from None
    except (ValueError, LookupError, TypeError, RecursionError):
        raise FactsError(f"{path} is not a file of saved facts") from None


def _with_shared_texts(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    """Most texts are the same on every node, so a fleet's facts keep one copy of each."""
    shared = {}
    for key, value in pairs:
        if type(value) is str:
            value = intern(value)
        elif type(value) is list:
            value = [intern(item) if type(item) is str else item for item in value]
        shared[intern(key)] = value
    return shared
