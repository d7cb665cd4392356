"""What becomes of a playbook's events: they are logged and recorded, with secrets hidden."""

import json
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from provisioner.engine.events import Outcome
from provisioner.engine.log import Log
from provisioner.remote.redact import HIDDEN


@dataclass
class Listener:
    """Logs a playbook's events, and records each in its node's outcome."""

    outcomes: Mapping[str, Outcome]
    log: Log
    echo: Callable[[str], None] | None
    on_step: Callable[[str, str], None] | None
    # Under no_log, Ansible still shows the names of a role's tasks, and some errors. And a task
    # may turn no_log off.
    hidden: Sequence[str]
    last_complaint: str = ""  # of Ansible itself, and not of a task

    def handle(self, event: dict[str, Any]) -> bool:
        if text := self._shown(event.get("stdout", "")).strip():
            self.log.write(text)
            if event["event"] in ("verbose", "error"):
                self.last_complaint = text
            if self.echo:
                self.echo(text)
        data = event.get("event_data", {})
        if outcome := self.outcomes.get(data.get("host")):
            known = len(outcome.steps)
            earlier = outcome.failure
            outcome.record(event["event"], data)
            if outcome.failure and outcome.failure is not earlier:
                cause = self._shown(outcome.failure.cause)
                outcome.failure = replace(outcome.failure, cause=cause)
            if self.on_step and outcome.steps[known:]:
                self.on_step(data["host"], outcome.steps[-1])
        return False  # and so the event is not written to disk

    def _shown(self, text: str) -> str:
        for secret in self.hidden:
            # Ansible prints a task's result as JSON.
            for form in (json.dumps(secret, ensure_ascii=False)[1:-1], secret):
                text = text.replace(form, HIDDEN)
        return text
