"""The bookkeeping around a run's changes: the lock and the journal."""

import time
from contextlib import suppress
from typing import Any, Dict, List, Optional, Sequence

from provisioner.remote import circumstances, journal, lease, released
from provisioner.remote.shell import Failure, Reply


def lock(holder: Dict[str, Any], replaces: Optional[str], claim: bool = False) -> Reply:
    """With `claim`, also tell other runs that the node is about to leave service.

    The claim is in the journal, since it must hold for however long the run takes to go on.
    """
    if not lease.take(holder, replaces):
        return {"locked": False}
    if claim:
        with journal.editing() as record:
            record["turn"] = record.get("turn") or _claim_of(holder["token"])
    return {"locked": True}


def _claim_of(run: str) -> Dict[str, str]:
    """A turn in which nothing is owed yet."""
    return {"run": run}


def roll_call(
    remember: Optional[Dict[str, Any]] = None, forget: Optional[Dict[str, Any]] = None
) -> Reply:
    """Say whether any run has the node. With neither argument, nothing is written.

    A node that does not come back cannot tell who took it down, so a few others remember that.
    `remember` has a note for each such node. Those in `forget` go, unless they have been replaced.
    """
    if (remember or forget) and not released.load():
        # The answer matters more than the note, which other nodes have too.
        with suppress(OSError, Failure), journal.editing() as record:
            known = (record.get("others_down") or {}).items()
            kept = {name: note for name, note in known if (forget or {}).get(name) != note}
            record["others_down"] = {**kept, **(remember or {})}
    record = journal.load()
    fields = ("turn", "disrupted", "turn_failed", "paused", "others_down")
    return {"roll_call": {"lock": lease.current(), **{name: record.get(name) for name in fields}}}


def begin(
    entry: Dict[str, Any],
    away: int,
    reboot_for: Sequence[Dict[str, Any]] = (),
    gate: Optional[Dict[str, Any]] = None,
) -> Reply:
    """Record the start of a pass.

    `away` is how many seconds a reboot may take. `reboot_for` lists the findings that it is meant
    to clear. They are noted beforehand, since the run may never see the node again. So is
    `gate`, which the node is judged against on its way back.
    """
    lease.renew(entry["run"], away)
    released.take_back()
    if gate:
        with journal.editing() as record:
            record["gate"] = gate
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
    failed: bool = False,
    intent: Optional[str] = None,
    gpus: Optional[List[str]] = None,
    failed_disruptions: Optional[List[Dict[str, Any]]] = None,
    entry: Optional[Dict[str, Any]] = None,
    referrals: Optional[List[Dict[str, Any]]] = None,
    last_turn: Optional[Dict[str, Any]] = None,
    follow_ups: Optional[List[str]] = None,
    adopt: bool = False,
) -> Reply:
    """Release the lock.

    `returned` says that the node is back in service, and `failed` that its turn has failed.
    `intent`, `gpus`, `failed_disruptions` and `referrals` each replace what the journal has, unless
    None. `entry` is added to the journal's history. `last_turn` describes the turn that ends here.
    `follow_ups` are the findings that the passes of a saved plan have left.
    `adopt` ends the release of a node that needed no pass.
    """
    updates: Dict[str, Any] = {}
    try:
        if adopt:
            if lease.current() and not lease.is_held_by(run):
                raise Failure("another run has taken the node, which thus stays released")
            released.take_back()
        # A run that has only looked at a released node starts no journal there.
        if released.load() and not lease.is_held_by(run):
            return {}
        # Once another run has taken over, the turn is that run's to end.
        if lease.is_held_by(run):
            updates = _end_of_turn(run, returned, failed)
            if last_turn:
                updates["last_turn"] = dict(last_turn, ended=journal.now())
            if follow_ups is not None:
                _note_follow_ups(follow_ups)
        if intent:
            updates["intent"] = intent
        if gpus is not None:
            updates["gpus"] = gpus
        if failed_disruptions is not None:
            updates["failed_disruptions"] = list(map(_with_circumstances, failed_disruptions))
            updates["unseen_reboot"] = None  # the list has taken it in
        journal.finish(run, "failed")
        if updates or entry or referrals is not None:
            with journal.editing() as record:
                record.update(updates)
                if referrals is not None:
                    record.setdefault("health", {})["referrals"] = referrals
                if entry:
                    record["entries"].append(journal.as_done(entry))
    finally:
        lease.release(run)
    return {}


def _note_follow_ups(ids: List[str]) -> None:
    with journal.editing() as record:
        passes = [entry for entry in record["entries"] if "plan" in entry]
        if passes:
            passes[-1]["follow_ups"] = ids


def _end_of_turn(run: str, returned: bool, failed: bool) -> Dict[str, Any]:
    if returned:
        return {"disrupted": False, "turn": None, "turn_failed": False, "gate": None}
    updates: Dict[str, Any] = {"turn_failed": True} if failed else {}
    if journal.load().get("turn") == _claim_of(run):
        updates["turn"] = None
    return updates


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
            record["entries"].append(journal.as_done(entry))
    return {"changed": is_due}


def history() -> Reply:
    note = released.load()
    return {
        "entries": journal.load()["entries"],
        "has_journal": journal.exists(),
        "released": {"owner": note["owner"], "when": note["when"]} if note else None,
    }
