"""Which nodes this tool has taken down. One that does not come back cannot tell other runs itself.

Before a node goes down, that is noted on the controller and on a few other selected nodes, the
witnesses. The first serves a run from here, whatever it selects, and the others a run from
elsewhere. A note counts only while its node does not answer.
"""

import json
import os
from collections import Counter
from collections.abc import Collection, Iterable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

from provisioner.engine.calls import RollCall
from provisioner.rollout.context import Context

VERSION = 1
WITNESSES = 3


class Note(NamedTuple):
    node: str
    run: str  # the token of the run that took it down
    claim: int  # which of that run's claims on the node, since a run may step back and try again
    failed: bool = False  # that run has given the node up

    def for_witness(self) -> dict[str, Any]:
        return {"run": self.run, "claim": self.claim, "failed": self.failed}

    @classmethod
    def of(cls, node: str, stored: Mapping[str, Any]) -> "Note":
        return cls(node, stored["run"], stored["claim"], stored["failed"])


class ControllerNotes:
    """A file for each node. A full disk is no reason to stop, since the witnesses know too."""

    def __init__(self, context: Context) -> None:
        self._nodes = context.inventory.nodes
        self._folder = context.state_folder / "taken-down"

    def read(self) -> set[Note]:
        # os.walk yields nothing for a folder that is not there.
        names = next(os.walk(self._folder), ("", [], []))[2]
        return {note for name in names if (note := self._load(self._folder / name))}

    def write(self, note: Note) -> None:
        with suppress(OSError):
            self._folder.mkdir(parents=True, exist_ok=True)
            self._file(note.node).write_text(json.dumps({"version": VERSION, **note._asdict()}))

    def remove(self, notes: Iterable[Note]) -> None:
        """Those that no other run has replaced since they were read."""
        for note in notes:
            if note.node in self._nodes and self._load(self._file(note.node)) == note:
                with suppress(OSError):
                    self._file(note.node).unlink()

    def _load(self, file: Path) -> Note | None:
        with suppress(OSError, ValueError, LookupError, TypeError):
            stored = json.loads(file.read_text())
            # Another inventory may have a node of the same name.
            if self._file(stored["node"]) == file:
                return Note.of(stored["node"], stored)
        return None

    def _file(self, name: str) -> Path:
        return self._folder / f"{self._nodes[name].route_digest}.json"


class TakenDown:
    def __init__(self, context: Context, may_write_on: Sequence[str]) -> None:
        """`may_write_on` are the nodes that may be witnesses."""
        self._run = context.identity.token
        self._may_write_on = may_write_on
        self._controller = ControllerNotes(context)
        self._on_controller: set[Note] = set()  # as the last roll call began
        self._on_nodes: dict[str, set[Note]] = {}  # as each node last answered
        self._obsolete: set[Note] = set()
        self._failures: set[Note] = set()  # of this run
        self._ended_claims: Counter[str] = Counter()  # of this run, for each node
        self._notes_before_turn: dict[str, set[Note]] = {}  # about each node, as its turn began

    def calls(self, names: Collection[str], going_down: Collection[str]) -> dict[str, RollCall]:
        """The roll call for each of these nodes, with what it should remember and forget."""
        self._on_controller = self._controller.read()
        news = {self._own(name) for name in going_down} | self._failures
        self._obsolete -= news
        remember = {note.node: note.for_witness() for note in sorted(news)}
        calls = dict.fromkeys(names, RollCall())
        writable = [name for name in self._may_write_on if name in calls]
        # The last of the queue stay up the longest.
        witnesses = writable[-WITNESSES:] if news else []
        for name in writable:
            obsolete = self._on_nodes.get(name, set()) & self._obsolete
            forget = {note.node: note.for_witness() for note in obsolete}
            if name in witnesses or forget:
                calls[name] = RollCall(remember if name in witnesses else None, forget)
        return calls

    def learn(self, answers: Mapping[str, Mapping[str, Any]], in_service: Collection[str]) -> None:
        """`answers` are each node's notes in a roll call, which has found these in service."""
        # A note that is new in this roll call may be younger than its node's answer.
        self._discard({note for note in self._known() if note.node in in_service})
        for name, own in answers.items():
            if own or name in self._on_nodes:
                self._on_nodes[name] = {Note.of(node, own[node]) for node in own}

    def about(self, name: str) -> Note | None:
        """The gravest note on a node that does not answer."""
        notes = [note for note in self._known() - self._obsolete if note.node == name]
        return max(sorted(notes), key=lambda note: note.failed, default=None)

    def goes_down(self, name: str) -> None:
        self._notes_before_turn[name] = {note for note in self._known() if note.node == name}
        self._controller.write(self._own(name))

    def has_failed(self, name: str) -> None:
        note = self._own(name)._replace(failed=True)
        self._failures.add(note)
        self._controller.write(note)

    def stays_up(self, name: str) -> None:
        """This run's claim on it has come to nothing."""
        self._obsolete.add(self._own(name))
        self._ended_claims[name] += 1

    def is_back(self, name: str) -> None:
        """Forget this turn's note and older ones. A newer one may be of another run's turn."""
        self._discard({self._own(name), *self._notes_before_turn.pop(name)})
        self._ended_claims[name] += 1

    def nodes_to_tell(self) -> list[str]:
        """Those whose notes are out of date."""
        holders = [name for name in self._may_write_on if self._on_nodes.get(name)]
        if self._failures:
            return holders
        return [name for name in holders if self._on_nodes[name] & self._obsolete]

    def _own(self, name: str) -> Note:
        return Note(name, self._run, self._ended_claims[name])

    def _known(self) -> set[Note]:
        return self._on_controller.union(*self._on_nodes.values())

    def _discard(self, notes: set[Note]) -> None:
        self._obsolete |= notes
        if notes:
            self._controller.remove(notes)
