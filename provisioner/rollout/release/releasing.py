"""Survey the nodes, hold back those that still need us, and release the rest."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Literal

from provisioner.components.host.facts import Lock, parse_lock
from provisioner.components.node import Node
from provisioner.engine.calls import Release, SurveyRelease
from provisioner.engine.events import Failure
from provisioner.engine.protocol import Caller
from provisioner.rollout.identity import Identity
from provisioner.rollout.quarantined import is_hidden_by, read_quarantines
from provisioner.rollout.release import released_nodes
from provisioner.rollout.schedulers.protocol import Scheduler, Standing

State = Literal["due", "released", "ok", "waiting", "failed"]


@dataclass
class NodeRelease:
    """One node's part in a release. docs/release.md describes the three lists."""

    node: Node
    removes: list[dict[str, str]] = field(default_factory=list)
    stays: list[dict[str, str]] = field(default_factory=list)
    afterwards: list[str] = field(default_factory=list)
    lock: Lock | None = None
    obstacle: str | None = None
    error: Failure | None = None
    is_done: bool = False

    @property
    def state(self) -> State:
        if self.error:
            return "failed"
        if self.obstacle:
            return "waiting"
        if self.is_done:
            return "released"
        # A release that was killed at its very end has left only its lock.
        return "due" if self.removes or self.lock else "ok"


@dataclass(frozen=True)
class Releaser:
    caller: Caller
    identity: Identity
    schedulers: Sequence[Scheduler]
    purge: bool

    def survey(self, nodes: Sequence[Node]) -> list[NodeRelease]:
        """Return what a release would do to each node, and change nothing."""
        outcomes = self.caller.call(dict.fromkeys(nodes, SurveyRelease(self.purge)))
        releases = []
        for node in nodes:
            outcome = outcomes[node.name]
            if outcome.failure:
                releases.append(NodeRelease(node, error=outcome.failure))
                continue
            found = outcome.reply["survey"]
            lock = parse_lock(found["lock"]) if found["lock"] else None
            obstacle = self._other_run(lock) or found["obstacle"]
            lists = (found["removes"], found["stays"], found["afterwards"])
            releases.append(NodeRelease(node, *lists, lock=lock, obstacle=obstacle))
        self._ask_schedulers([each for each in releases if each.state in ("due", "ok")])
        return releases

    def release(self, releases: Sequence[NodeRelease]) -> None:
        # The question may have waited for long enough for a quarantine to begin.
        self._ask_schedulers([each for each in releases if each.state == "due"])
        for each in releases:
            if each.state in ("due", "ok"):
                _note_on_controller(each, self.identity.owner)
        due = [each for each in releases if each.state == "due"]
        outcomes = self.caller.call({each.node: self._call_for(each) for each in due})
        for each in due:
            outcome = outcomes[each.node.name]
            each.error = outcome.failure
            if not outcome.failure:
                each.obstacle = outcome.reply["obstacle"]
                each.is_done = not each.obstacle

    def _call_for(self, release: NodeRelease) -> Release:
        replaces = self.identity.token_to_replace(release.lock)
        return Release(self.identity.holder(), replaces, self.purge, release.removes)

    def _other_run(self, lock: Lock | None) -> str | None:
        if not lock or self.identity.may_take(lock):
            return None
        until = "its work on the node ends" if lock.working else "it ends or its lock expires"
        return f"another run holds it ({lock.owner}): try again when {until}"

    def _ask_schedulers(self, releases: Sequence[NodeRelease]) -> None:
        if not releases:
            return
        reading = read_quarantines(self.schedulers)
        for each in releases:
            errors = [error for _, error in reading.errors if is_hidden_by(error, each.node)]
            if errors:
                each.obstacle = (
                    f"whether we have it cordoned or drained is not known ({errors[0]}): try "
                    "again, or take a scheduler that is gone out of the inventory"
                )
            elif standing := reading.standings.get(each.node.name):
                by_hand = reading.means[each.node.name].way_back_by_hand
                each.obstacle = _why_kept_out(standing, by_hand)


def _why_kept_out(standing: Standing, way_back_by_hand: str) -> str | None:
    """Return why we have the node out of its scheduler, to which nothing would return it later."""
    if standing.is_quarantined:
        return (
            "it is in quarantine: let `provisioner remediate` return it once it is well, or run "
            f"`{way_back_by_hand}`"
        )
    if standing.reserved_by:
        return "a run is about to quarantine it: run `provisioner remediate`, which settles that"
    if standing.claim:
        return "`cluster apply` has it in a turn: let that end, or run it again"
    return None


def _note_on_controller(release: NodeRelease, owner: str) -> None:
    """Note the release first, or a kill could leave a purged node that `remediate` takes again."""
    try:
        released_nodes.remember(release.node, owner)
    except OSError as error:
        release.error = Failure("note the release", str(error), on_controller=True)


def exit_code(releases: Sequence[NodeRelease]) -> int:
    states = {each.state for each in releases}
    if "failed" in states:
        return 1
    return 4 if states & {"waiting", "due"} else 0
