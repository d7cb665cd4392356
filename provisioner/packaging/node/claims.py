"""The packages that this tool installed for a setting, and so may remove when the setting goes."""

from contextlib import contextmanager
from typing import Dict, Iterable, Iterator, List

from provisioner.packaging.node import package_manager
from provisioner.remote import journal

Claims = Dict[str, List[str]]
_RECORD = "installed_for"


def of(setting: str) -> List[str]:
    return _load().get(setting, [])


@contextmanager
def claiming(claims: Claims) -> Iterator[None]:
    """Goes around a transaction. `claims` has the packages that it adds, by their setting."""
    # Recorded first: a package that the journal doesn't know would count as someone else's.
    recorded = _load()
    for setting, names in claims.items():
        recorded[setting] = sorted({*recorded.get(setting, []), *names})
    _save(recorded)
    try:
        yield
    finally:
        # One that is not there now is someone else's, if it ever is.
        if recorded:
            installed = {package.name for package in package_manager().installed()}
            _save({key: sorted(installed.intersection(names)) for key, names in recorded.items()})


def drop(setting: str, names: Iterable[str]) -> None:
    _save({**_load(), setting: sorted(set(of(setting)).difference(names))})


def _load() -> Claims:
    settings: Claims = journal.load().get(_RECORD, {}).get("settings", {})
    return settings


def _save(claims: Claims) -> None:
    settings = {setting: names for setting, names in claims.items() if names}
    if settings != _load():
        with journal.editing() as record:
            record.pop(_RECORD, None)
            if settings:
                record[_RECORD] = {"version": 1, "settings": settings}
