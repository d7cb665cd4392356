"""The user's own commands around a node's disruption, run on the controller."""

import json
import os
import subprocess
import sys
import tempfile
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import IO

from provisioner.clock import Clock
from provisioner.components.node import Node
from provisioner.engine.events import Failure
from provisioner.inventory.rollout import Hooks
from provisioner.model.values import Program, seconds
from provisioner.rollout.schedulers import hook_keeper
from provisioner.rollout.schedulers.protocol import (
    CurrentTurn,
    Owed,
    Standing,
    StepFailed,
    Workload,
)
from provisioner.rollout.turns.purpose import Purpose

AFTER_HOOK = "after"  # in what is owed: true until the after hook has succeeded
MAX_LOGGED_BYTES = 1 << 20  # of one hook's output, from its end


@dataclass(frozen=True)
class HookScheduler:
    settings_of: Callable[[Node], Hooks]
    clock: Clock
    log: Callable[[str], None]
    state_folder: Path
    quarantines = None  # a hook can neither say which nodes are closed, nor who closed them

    def read(self) -> Mapping[str, Standing]:
        """Hooks tell nothing of how nodes stand."""
        return {}

    def workloads(self) -> Mapping[str, Workload]:
        return {}

    def handover(self, node: Node, turn: CurrentTurn) -> "HookHandover":
        return HookHandover(self, self.settings_of(node), node, turn)


@dataclass(frozen=True)
class HookHandover:
    hooks: HookScheduler
    settings: Hooks
    node: Node
    turn: CurrentTurn

    def will_owe(self, boot_id: str | None) -> Owed:
        if self.settings.before or self.settings.after:
            return {AFTER_HOOK: True}
        return {}

    def take_out(self) -> None:
        if self.settings.before:
            self._run("before", self.settings.before)

    def confirm_out(self) -> None:
        """A hook cannot be asked."""

    def await_ready(self, boot_id: str | None, was_changed: bool) -> bool:
        return False

    def put_back(self) -> bool:
        if not (self.settings.after and self.turn.owed.get(AFTER_HOOK)):
            return False
        self._run("after", self.settings.after)
        self.turn.record({**self.turn.owed, AFTER_HOOK: False})
        return True

    def _run(self, which: str, program: Program) -> None:
        step, name = f"run the {which} hook", program.argv[0]
        self.turn.show(step)
        try:
            with tempfile.TemporaryFile() as output:
                try:
                    complaint = self._wait(self._start(program, output))
                finally:
                    said = _end_of(output, MAX_LOGGED_BYTES)
                    self.hooks.log(f"The {which} hook of {self.node.name} has ended.\n{said}")
        except OSError as error:
            raise StepFailed(Failure(step, f"{name} cannot be run: {error.strerror}")) from None
        if complaint:
            last_lines = said[-2000:].splitlines()[-6:]
            raise StepFailed(Failure(step, "\n".join([f"{name} {complaint}", *last_lines])))

    def _start(self, program: Program, output: IO[bytes]) -> "subprocess.Popen[bytes]":
        variables = {
            "PROVISIONER_NODE": self.node.name,
            "PROVISIONER_ADDRESS": self.node.address or self.node.name,
            **Purpose.recorded_in(self.turn.owed).variables(),
        }
        lock_file = self.hooks.state_folder / "hooks" / self.node.route_digest
        return subprocess.Popen(
            [sys.executable, "-I", "-S", hook_keeper.__file__, lock_file, *program.argv],
            cwd=program.folder,
            env=os.environ | variables,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=output,
            start_new_session=True,
        )

    def _wait(self, keeper: "subprocess.Popen[bytes]") -> str | None:
        """What went wrong with the hook, if anything. It is never left running."""
        clock = self.hooks.clock
        deadline = clock.monotonic() + seconds(self.settings.timeout)
        try:
            while keeper.poll() is None:
                if clock.monotonic() >= deadline:
                    return "did not end within rollout.hooks.timeout"
                self.turn.keep_alive()
                with suppress(subprocess.TimeoutExpired):
                    keeper.wait(0.1)
        finally:
            report, _ = keeper.communicate()  # this closes its standard input
        result = json.loads(report or "{}")
        if "exit_code" not in result:
            return f"cannot be run: {result.get('error', 'the process that ran it was killed')}"
        if result["exit_code"] < 0:
            return f"was ended by signal {-result['exit_code']}"
        return f"exited {result['exit_code']}" if result["exit_code"] else None


def _end_of(output: IO[bytes], limit: int) -> str:
    size = output.seek(0, os.SEEK_END)
    output.seek(max(size - limit, 0))
    return output.read().decode(errors="replace").strip()
