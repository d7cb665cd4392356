"""Have a disrupted node run DCGM's diagnostics, and wait for their outcome."""

from collections.abc import Mapping
from itertools import count
from typing import Any

from provisioner.components.diagnostics.actions.verdict import BUSY, RUNNING, UNPROVEN
from provisioner.components.facts import Facts
from provisioner.engine.calls import Diagnose
from provisioner.engine.events import Failure
from provisioner.model.finding import Finding
from provisioner.rollout.nodes.run import Run
from provisioner.rollout.schedulers.protocol import StepFailed
from provisioner.rollout.turns.subject import Patiently
from provisioner.status import Status

# By level. DCGM's own help gives seconds, 2 minutes and 15 minutes, and more GPUs take longer.
LIMIT_SECONDS = {1: 600, 2: 1800, 3: 7200}
# Just after a boot, something like the Operator's validator may have a GPU for a moment.
BUSY_SECONDS = 120
_RETRY_SECONDS = 15
# The node stops the tests at their limit. This is for one that fails to.
_GRACE_SECONDS = 300
_STEP = "run the diagnostics"


def run_diagnostics(run: Run, status: Status, level: int, patiently: Patiently) -> Finding | None:
    """Returns why they have to wait, if they do. Their result is in the node's next probe."""
    assert status.facts
    run.show(status.name, f"run `dcgmi diag -r {level}`")
    give_up_at = run.clock.monotonic() + BUSY_SECONDS
    for number in count(1):
        token = run.identity.token
        call = Diagnose(
            token, f"{token}/{number}", level, LIMIT_SECONDS[level], _gpus(status.facts)
        )
        diagnosis = _await_outcome(run, status, call, patiently)
        if diagnosis["outcome"] != BUSY or run.clock.monotonic() >= give_up_at:
            break
        for _ in range(_RETRY_SECONDS):
            run.stop_if_cancelled()
            run.clock.sleep(1)

    if diagnosis["outcome"] == UNPROVEN:
        heading = f"`dcgmi diag -r {level}` has proved nothing, so it stays out of service:"
        advice = "Remove the cause and apply again, or lower the node's `health.diagnostics`"
        raise StepFailed(Failure(_STEP, "\n".join([heading, *diagnosis["lines"], advice])))
    if diagnosis["outcome"] == BUSY:
        summary = (
            f"it stays out of service until it has passed `dcgmi diag -r {level}`, and "
            f"{'; '.join(diagnosis['lines'])}: apply again when the GPUs are idle"
        )
        return Finding("rollout.kept_out", summary, waits=True)
    return None


def _gpus(facts: Facts) -> list[dict[str, Any]]:
    serials = {each.address: each.serial for each in facts.health.gpus} if facts.health else {}
    return [
        {
            "index": gpu.index,
            "address": gpu.address or str(gpu.index),
            "serial": serials.get(gpu.address or ""),
        }
        for gpu in facts.gpus.answering
    ]


def _await_outcome(
    run: Run, status: Status, call: Diagnose, patiently: Patiently
) -> Mapping[str, Any]:
    """Each call waits on the node for a while, and renews the lock."""
    diagnosis: dict[str, Any] = {"outcome": RUNNING}

    def ask() -> Failure | None:
        outcome = run.engine.call({status.node: call})[status.name]
        diagnosis.update(outcome.reply.get("diagnosis", {}))
        return outcome.failure

    deadline = run.clock.monotonic() + call.limit + _GRACE_SECONDS
    while diagnosis["outcome"] == RUNNING:
        if run.clock.monotonic() >= deadline:
            return {"outcome": UNPROVEN, "lines": [f"it did not finish in {call.limit} s"]}
        failure = patiently(ask)
        if failure:
            raise StepFailed(failure)
    return diagnosis
