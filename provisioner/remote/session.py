"""The bookkeeping around a run's changes: the lock and the journal."""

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


def unlock(run: str, returned: bool) -> Reply:
    try:
        journal.finish(run, "failed")
        if returned:
            with journal.editing() as record:
                record["disrupted"] = False
    finally:
        lease.release(run)
    return {}
