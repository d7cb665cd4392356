"""The annotation in which `cluster apply` records a Node's turn. See docs/formats.md."""

import json

from provisioner.clock import Clock
from provisioner.cluster.client.errors import ClusterError
from provisioner.cluster.merge import Document, dig
from provisioner.components.host.facts import Lock
from provisioner.remote import lease
from provisioner.rollout.identity import Identity
from provisioner.rollout.schedulers.protocol import Claim, Owed

ANNOTATION = "provisioner/turn"
VERSION = 1
_CLOCK_SLACK = 600  # between two controllers


def claim_on(item: Document | None, clock: Clock) -> Claim | None:
    text = dig(item, "metadata", "annotations", ANNOTATION)
    if text is None:
        return None
    where = f"the annotation {ANNOTATION} of the Node {dig(item, 'metadata', 'name')}"
    try:
        stored = json.loads(text)
        if stored["version"] > VERSION:
            raise ClusterError(f"{where} is from a newer release: upgrade provisioner")
        lock = _lock(stored["lock"], clock) if stored["lock"] else None
        return Claim(lock, dict(stored["owed"]), bool(stored["failed"]))
    except (LookupError, TypeError, ValueError):
        raise ClusterError(f"{where} is damaged: restore or remove it") from None


def _lock(stored: Document, clock: Clock) -> Lock:
    remaining = int(stored["expires"] - clock.now().timestamp())
    if not 0 < remaining <= lease.SECONDS + _CLOCK_SLACK:
        remaining = 0
    return Lock(stored["token"], stored["owner"], remaining, False, stored["process"])


def hold(item: Document, identity: Identity, clock: Clock, owed: Owed, has_failed: bool) -> None:
    expires = int(clock.now().timestamp()) + lease.SECONDS
    _store(item, {**identity.holder(), "expires": expires}, owed, has_failed)


def leave_unfinished(item: Document, owed: Owed, has_failed: bool) -> None:
    _store(item, None, owed, has_failed)


def remove(item: Document) -> None:
    del item["metadata"]["annotations"][ANNOTATION]


def _store(item: Document, lock: Document | None, owed: Owed, has_failed: bool) -> None:
    stored = {"version": VERSION, "lock": lock, "owed": owed, "failed": has_failed}
    item["metadata"].setdefault("annotations", {})[ANNOTATION] = json.dumps(stored)
