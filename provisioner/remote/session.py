"""The bookkeeping around a run's changes: the lock and the journal."""

import time
from typing import Any, Dict, List, Optional, Sequence

from provisioner.remote import circumstances, journal, lease
from provisioner.remote.shell import Reply


def lock(holder: Dict[str, Any], replaces: Optional[str]) -> Reply:
    return {"locked": lease.take(holder, replaces)}


def begin(entry: Dict[str, Any], away: int, reboot_for: Sequence[Dict[str, Any]] = ()) -> Reply:
    """Record the start of a pass.

    `away` is how many seconds a reboot may take. `reboot_for` lists the findings that it is meant
    to clear. They are noted beforehand, since the run may never see the node again.
    """
    lease.renew(entry["run"], away)
    journal.begin(entry)
    if reboot_for:
        with journal.editing() as record:
            record["unseen_reboot"] = {
                "run": entry["run"],
                "boot_id": circumstances.boot_id(),
                "attempts": list(map(_with_circumstances, reboot_for)),
            }
    return {}


def finish(run: str) -> Reply:
    lease.renew(run, 0)
    journal.finish(run, "done")
    if (journal.load().get("unseen_reboot") or {}).get("run") == run:
        with journal.editing() as record:
            record["unseen_reboot"] = None
    return {}


def unlock(
    run: str,
    returned: bool,
    intent: Optional[str] = None,
    gpus: Optional[List[str]] = None,
    failed_disruptions: Optional[List[Dict[str, Any]]] = None,
) -> Reply:
    """Release the lock. `returned` says that the node is back in service.

    `intent`, `gpus` and `failed_disruptions` each replace what the journal has, unless None.
    """
    updates: Dict[str, Any] = {"disrupted": False, "turn": None} if returned else {}
    if intent:
        updates["intent"] = intent
    if gpus is not None:
        updates["gpus"] = gpus
    try:
        if failed_disruptions is not None:
            updates["failed_disruptions"] = list(map(_with_circumstances, failed_disruptions))
            updates["unseen_reboot"] = None  # the list has taken it in
        journal.finish(run, "failed")
        if updates:
            with journal.editing() as record:
                record.update(updates)
    finally:
        lease.release(run)
    return {}


def _with_circumstances(attempt: Dict[str, Any]) -> Dict[str, Any]:
    files = circumstances.digest(with_boot=attempt["role"] != "reboot")
    return dict(attempt, files=files, when=attempt["when"] or journal.now())


def note(run: str, turn: Optional[Dict[str, Any]] = None) -> Reply:
    """Keep the lock, and record what is owed to a node that is taken out of service."""
    lease.renew(run)
    if turn is not None:
        with journal.editing() as record:
            record["turn"] = turn or None
    return {}


def await_work(limit: int) -> Reply:
    """Wait until a package transaction that outlived its run has ended."""
    deadline = time.monotonic() + limit
    while lease.work_in_progress() and time.monotonic() < deadline:
        time.sleep(0.5)
    return {}


def pause(entry: Dict[str, Any], reason: Optional[str]) -> Reply:
    """Pause the node, or resume it if there is no reason."""
    is_due = bool(reason or journal.load().get("paused"))
    if is_due:
        with journal.editing() as record:
            now = journal.now()
            record["paused"] = None
            if reason:
                record["paused"] = {"reason": reason, "owner": entry["owner"], "since": now}
            record["entries"].append(dict(entry, started=now, ended=now, outcome="done"))
    return {"changed": is_due}


def history() -> Reply:
    return {"entries": journal.load()["entries"]}
