"""From ansible-runner's events to what happened on each node."""

import json
import re
from dataclasses import dataclass, field
from pathlib import PurePath
from typing import Any

from provisioner.components.site.actions import REBOOT_REFUSED
from provisioner.components.site.fixes import RunRole

CONNECT = "connect"
_HIDDEN = "its output is hidden, since it has no_log or the role's variables hold a secret"
_SHOWN_ITEMS = 3
_ADVICE = {
    REBOOT_REFUSED: "the role was about to reboot the node, which takes `disruption: reboot`",
    r"Attempting to decrypt|Decryption failed": (
        "a file of a role has Vault's encryption, and no password that opens it was given"
    ),
}
_NOISE = re.compile(
    r"^((Task|Module|Action) failed: |Failed to connect to the host via ssh: "
    r'|Data could not be sent to remote host "[^"]*"\. '
    r"Make sure this host can be reached over ssh: )+"
)


@dataclass(frozen=True)
class Failure:
    step: str
    cause: str
    unreachable: bool = False
    lacks_secret: bool = False  # one could not be read, so the step was never started
    on_controller: bool = False  # Ansible could not be run here
    kind: str = ""  # as the node gave it. remote/shell.py has the kinds.
    # What ssh, sudo or the node printed, for advice.py to recognize. It is never shown, since
    # secrets are hidden only in the cause. A site's role has none.
    output: str = field(default="", repr=False, compare=False)
    # Where many nodes have this trouble: one text for them all, by which a report shows them once.
    shared_cause: str = ""

    @property
    def may_pass(self) -> bool:
        """Whether the same call may well succeed a little later."""
        return self.unreachable or self.on_controller


@dataclass
class Outcome:
    reply: dict[str, Any] = field(default_factory=dict)  # what the node's calls returned
    steps: list[str] = field(default_factory=list)  # of the fixes that were started
    failure: Failure | None = None
    failed_step: str | None = None
    _is_in_site_role: bool = False

    def record(self, kind: str, data: dict[str, Any]) -> None:
        if self._is_in_site_role:
            self._record_in_site_role(kind, data)
            return
        result = data.get("res") or {}
        # A fix's tasks are in the file that is named after its step.
        step = PurePath(data["task_path"]).stem if data.get("role") else None
        if kind == "runner_on_start" and step and step not in self.steps:
            self.steps.append(step)
            if step == RunRole.step:
                # A fault in the role's files can end the play, with no event for the node.
                self._is_in_site_role, self.failed_step = True, step
        elif kind == "runner_on_ok" and data.get("task_action", "").startswith("provisioner.gpu."):
            self.reply.update(result)
            if "probe_json" in result:
                self.reply["probe"] = json.loads(self.reply.pop("probe_json"))
        elif kind in ("runner_on_failed", "runner_on_unreachable") and not self.failure:
            unreachable = kind == "runner_on_unreachable"
            doing = CONNECT if unreachable and not step else str(data.get("task")).lower()
            self.failure = Failure(
                doing,
                _cause(result),
                unreachable,
                kind=result.get("kind", ""),
                output=_output(result),
            )
            self.failed_step = step

    def _record_in_site_role(self, kind: str, data: dict[str, Any]) -> None:
        """The role may ignore a failure or rescue it. It has succeeded once its end is reached."""
        result = data.get("res") or {}
        if kind == "runner_on_ok" and data.get("task_action") == "provisioner.gpu.end_role":
            self._is_in_site_role, self.failure, self.failed_step = False, None, None
        elif kind in ("runner_on_failed", "runner_on_unreachable") and not data.get(
            "ignore_errors"
        ):
            cause = _HIDDEN if "censored" in result else _cause_in_site_role(result)
            self.failure = Failure(
                "run a role",
                f'its task "{data.get("task")}" failed: {cause}',
                unreachable=kind == "runner_on_unreachable",
                kind=str(result.get("kind", "")),
            )


def _cause_in_site_role(result: dict[str, Any]) -> str:
    """A loop says only that some items failed, and each of those has its own cause."""
    items = result.get("results")
    if not isinstance(items, list):
        return _cause(result)
    failed = [item for item in items if isinstance(item, dict) and item.get("failed")]
    return "\n".join(dict.fromkeys(map(_cause, failed[:_SHOWN_ITEMS]))) or _cause(result)


def _output(result: dict[str, Any]) -> str:
    names = ("msg", "reason", "stderr", "module_stderr")
    parts = (str(result.get(name) or "").strip() for name in names)
    return _NOISE.sub("", "\n".join(dict.fromkeys(filter(None, parts)))).replace("\r", "")


def _cause(result: dict[str, Any]) -> str:
    text = _output(result)
    advice = next((said for pattern, said in _ADVICE.items() if re.search(pattern, text)), None)
    if advice:
        return f"{advice}\n({text.splitlines()[-1]})"
    return text or "no reason was given"
