"""The bookkeeping around a run's changes: the lock and the journal."""

import time
from typing import Any, Dict, Optional

from . import journal, lease
from .shell import Reply


def lock(holder: Dict[str, Any], replaces: Optional[str]) -> Reply:
    return {"locked": lease.take(holder, replaces)}


def begin(entry: Dict[str, Any], seconds: int) -> Reply:
    lease.renew(entry["run"], seconds)
    journal.begin(entry)
    return {}


def finish(run: str) -> Reply:
    lease.renew(run, 0)
    journal.finish(run, "done")
    return {}


def unlock(run: str, returned: bool, intent: Optional[str] = None) -> Reply:
    try:
        journal.finish(run, "failed")
        if returned or intent:
            with journal.editing() as record:
                record.update({"disrupted": False, "turn": None} if returned else {})
                record.update({"intent": intent} if intent else {})
    finally:
        lease.release(run)
    return {}


def note(run: str, turn: Optional[Dict[str, Any]]) -> Reply:
    """Keep the lock, and record what is owed to a node that is taken out of service."""
    lease.renew(run)
    if turn is not None:
        with journal.editing() as record:
            record["turn"] = turn or None
    return {}


def await_work(limit: int) -> Reply:
    """Until a package transaction that outlived its run has ended."""
    deadline = time.monotonic() + limit
    while lease.work_in_progress() and time.monotonic() < deadline:
        time.sleep(0.5)
    return {}


def pause(entry: Dict[str, Any], reason: Optional[str]) -> Reply:
    """Without a reason, resume."""
    is_due = bool(reason or journal.load().get("paused"))
    if is_due:
        with journal.editing() as record:
            now = journal.now()
            record["paused"] = reason and {"reason": reason, "owner": entry["owner"], "since": now}
            record["entries"].append(dict(entry, started=now, ended=now, outcome="done"))
    return {"changed": is_due}


def history() -> Reply:
    return {"entries": journal.load()["entries"]}
