"""The user's own commands around a node's disruption, run on the controller."""

import os
import signal
import subprocess
import tempfile
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from typing import IO

from provisioner.clock import Clock
from provisioner.components.facts import Facts
from provisioner.components.node import Node
from provisioner.engine.events import Failure
from provisioner.inventory.rollout import Hooks
from provisioner.model.values import Program, seconds
from provisioner.rollout.schedulers.protocol import CurrentTurn, Owed, Standing, StepFailed

AFTER_HOOK = "after"  # in what is owed: true until the after hook has succeeded


@dataclass(frozen=True)
class HookScheduler:
    settings: Hooks
    clock: Clock

    def read(self) -> Mapping[str, Standing]:
        """Hooks tell nothing of how nodes stand."""
        return {}

    def handover(self, node: Node, turn: CurrentTurn) -> "HookHandover":
        return HookHandover(self.settings, self.clock, node, turn)


@dataclass(frozen=True)
class HookHandover:
    settings: Hooks
    clock: Clock
    node: Node
    turn: CurrentTurn

    def will_owe(self, facts: Facts) -> Owed:
        if self.settings.before or self.settings.after:
            return {AFTER_HOOK: True}
        return {}

    def take_out(self) -> None:
        if self.settings.before:
            self._run("run the before hook", self.settings.before)

    def await_ready(self, facts: Facts, was_changed: bool) -> bool:
        return False

    def put_back(self) -> None:
        if self.settings.after and self.turn.owed.get(AFTER_HOOK):
            self._run("run the after hook", self.settings.after)
            self.turn.record({**self.turn.owed, AFTER_HOOK: False})

    def _run(self, step: str, program: Program) -> None:
        self.turn.show(step)
        name = program.argv[0]
        with tempfile.TemporaryFile() as output:
            try:
                process = self._start(program, output)
            except OSError as error:
                raise StepFailed(Failure(step, f"{name} cannot be run: {error.strerror}")) from None
            exit_code = self._wait(process)
            if exit_code == 0:
                return
            if exit_code is None:
                cause = f"{name} did not end within rollout.hooks.timeout"
            else:
                cause = f"{name} exited {exit_code}"
            raise StepFailed(Failure(step, "\n".join([cause, *_last_lines(output)])))

    def _start(self, program: Program, output: IO[bytes]) -> "subprocess.Popen[bytes]":
        variables = {
            "PROVISIONER_NODE": self.node.name,
            "PROVISIONER_ADDRESS": self.node.address or self.node.name,
        }
        return subprocess.Popen(
            program.argv,
            cwd=program.folder,
            env=os.environ | variables,
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=output,
            start_new_session=True,
        )

    def _wait(self, process: "subprocess.Popen[bytes]") -> int | None:
        """Its exit code, or None if it ran out of time. It is never left running."""
        deadline = self.clock.monotonic() + seconds(self.settings.timeout)
        try:
            while process.poll() is None and self.clock.monotonic() < deadline:
                self.turn.keep_alive()
                with suppress(subprocess.TimeoutExpired):
                    process.wait(0.1)
            return process.poll()
        finally:
            if process.poll() is None:
                with suppress(ProcessLookupError):
                    os.killpg(process.pid, signal.SIGKILL)
                process.wait()


def _last_lines(output: IO[bytes]) -> list[str]:
    size = output.seek(0, os.SEEK_END)
    output.seek(max(size - 2000, 0))
    return output.read().decode(errors="replace").strip().splitlines()[-6:]
