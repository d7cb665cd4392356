"""Hold packages, and release only the holds that are ours."""

import time
from typing import Callable, Iterable, List, Set

from .. import journal
from ..shell import Failure, Output, Reply, must, run

LOCK_SECONDS = 600


def patiently(command: Callable[[], Output]) -> Output:
    """Run a package command, waiting while another process has the package manager."""
    deadline = time.monotonic() + LOCK_SECONDS
    while True:
        done = command()
        locked = any(s in done.err for s in ("Could not get lock", "locked by another process"))
        if not (done.rc and locked) or time.monotonic() > deadline:
            return done
        time.sleep(2)


def _selected(status: str) -> Set[str]:
    listing = must(["dpkg-query", "--show", "--showformat", "${db:Status-Abbrev}${Package}\n"], 60)
    return {x[3:] for x in listing.splitlines() if x[0] in status and x[1] not in "nc"}


def _mark(action: str, names: Iterable[str]) -> None:
    ordered = sorted(names)
    if ordered:
        done = patiently(lambda: run(["apt-mark", action, "--", *ordered], 120))
        if done.rc:
            raise Failure(f"apt-mark {action} failed: {done.tail()}")


def hold(names: Iterable[str]) -> None:
    wanted = set(names) & _selected("i")
    if wanted:
        # Recorded first: a hold that the journal doesn't know would count as someone else's.
        with journal.editing() as record:
            record["holds"] = sorted(wanted.union(record["holds"]))
        _mark("hold", wanted)


def release(names: Iterable[str]) -> None:
    ours = set(names).intersection(journal.load()["holds"])
    if ours:
        _mark("unhold", ours & _selected("h"))
        with journal.editing() as record:
            record["holds"] = sorted(set(record["holds"]) - ours)


def converge(held: List[str], released: List[str], check: bool) -> Reply:
    ours = set(released).intersection(journal.load()["holds"])
    changed = bool(ours or set(held) & _selected("i"))
    if not check:
        release(released)
        hold(held)
    return {"changed": changed}
