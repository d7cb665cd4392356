"""An `Engine` that reaches fake machines."""

import threading
import time

from provisioner.engine import calls
from provisioner.engine.events import Failure, Outcome
from provisioner.engine.protocol import Cancelled
from provisioner.remote import lease, session
from provisioner.remote.shell import Failure as NodeFailure
from tests.loop.fakes.machine import StepFailed

_EVENTS = {
    calls.Probe: "probe",
    calls.AskQuestions: "ask",
    calls.Download: "download",
    calls.Lock: "lock",
    calls.Unlock: "unlock",
    calls.NoteTurn: "note",
    calls.AwaitWork: "await_work",
}
_UNREACHABLE = Failure("connect", "no route to host", unreachable=True)
# Real time, in which the turns of other nodes can overlap with this one.
_REBOOT_SECONDS = 0.002


class FakeEngine:
    def __init__(self, machines, history):
        self.cancel = threading.Event()
        self.was_reaped = False
        self._machines, self._history = machines, history

    def call(self, calls):
        self._stop_if_cancelled()
        return {node.name: self._call(self._machines[node.name], calls[node]) for node in calls}

    def change(self, passes, on_step, give_up):
        self._stop_if_cancelled()
        return {
            node.name: self._change(self._machines[node.name], work, on_step)
            for node, work in passes.items()
        }

    def reap(self):
        self.was_reaped = True

    def _stop_if_cancelled(self):
        if self.cancel.is_set():
            raise Cancelled

    def _record(self, machine, event):
        self._history.record(machine.name, event)
        self._stop_if_cancelled()

    def _call(self, machine, call):
        self._record(machine, _EVENTS[type(call)])
        if not machine.is_reachable:
            return Outcome(failure=_UNREACHABLE)
        try:
            return Outcome(self._reply(machine, call))
        except (NodeFailure, StepFailed) as error:
            return Outcome(failure=Failure(call.title.lower(), str(error)))

    def _reply(self, machine, call):
        match call:
            case calls.Probe():
                return {"probe": machine.probe()}
            case calls.AskQuestions():
                return {"answers": {k: machine.answer(q) for k, q in call.questions.items()}}
            case calls.Download():
                machine.perform("download")
                return {}
            case calls.Lock():
                return machine.run(session.lock, **vars(call)) | {"probe": machine.probe()}
            case calls.Unlock():
                return machine.run(session.unlock, **vars(call))
            case calls.NoteTurn():
                return machine.run(session.note, **vars(call))
            case calls.AwaitWork():
                machine.is_installing = False
                return {}

    def _change(self, machine, work, on_step):
        outcome = Outcome()
        self._record(machine, "begin_pass")
        if not machine.is_reachable:
            return Outcome(failure=_UNREACHABLE)
        try:
            machine.run(session.begin, **vars(work.begin))
            for fix in work.fixes:
                outcome.steps.append(fix.step)
                on_step(machine.name, fix.step)
                self._perform(machine, fix.step, work.run)
            self._record(machine, "finish_pass")
            machine.run(session.finish, run=work.run)
            outcome.reply["probe"] = machine.probe()
        except StepFailed as error:
            outcome.failed_step = outcome.steps[-1]
            outcome.failure = Failure("a task", str(error), not machine.is_reachable)
        except NodeFailure as error:
            outcome.failure = Failure("keep the lock", str(error))
        return outcome

    def _perform(self, machine, step, run):
        self._record(machine, step)
        machine.run(lease.renew, token=run)
        machine.perform(step)
        if step == "reboot":
            time.sleep(_REBOOT_SECONDS)
        if not machine.is_reachable:
            raise StepFailed("the node did not come back")
