"""An `Engine` that reaches fake machines."""

import threading
import time

from provisioner.components.health.actions import notes
from provisioner.engine import calls
from provisioner.engine.events import Failure, Outcome
from provisioner.engine.protocol import Cancelled
from provisioner.remote import lease, session
from provisioner.remote.shell import GPUS_IN_USE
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
    calls.RollCall: "roll_call",
    calls.Acknowledge: "acknowledge",
    calls.Diagnose: "diagnose",
    calls.SlurmCommand: "slurm_command",
    calls.BootTime: "boot_time",
}
_UNREACHABLE = Failure("connect", "no route to host", unreachable=True)
# Real time, in which the turns of other nodes can overlap with this one.
_REBOOT_SECONDS = 0.002


class FakeEngine:
    def __init__(self, machines, history, forks=20):
        self.forks = forks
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
        return self._answer(machine, call)

    def _answer(self, machine, call):
        if not machine.is_reachable:
            return Outcome(failure=_UNREACHABLE)
        try:
            return Outcome(self._reply(machine, call))
        except (NodeFailure, StepFailed) as error:
            return Outcome(failure=Failure(call.title.lower(), str(error), kind=error.kind))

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
            case calls.RollCall():
                return machine.run(session.roll_call, **vars(call))
            case calls.Acknowledge():
                return machine.run(notes.acknowledge, **vars(call))
            case calls.Diagnose():
                return {"diagnosis": machine.dcgm.diagnose(call)}
            case calls.SlurmCommand():
                return {"output": machine.slurm.run(call.argv)._asdict()}
            case calls.BootTime():
                return {"booted": machine.booted}
            case calls.AwaitWork():
                machine.await_work()
                return {}

    def _change(self, machine, work, on_step):
        outcome, step = Outcome(), None
        try:
            self._reach(machine, "begin_pass")
            machine.run(session.begin, **vars(work.begin))
            for fix in work.fixes:
                step, machine.fix = fix.step, fix
                outcome.steps.append(step)
                on_step(machine.name, step)
                self._perform(machine, step, work)
            step = None
            self._reach(machine, "finish_pass")
            machine.run(session.finish, run=work.run)
            outcome.reply["probe"] = machine.probe()
        except (NodeFailure, StepFailed) as error:
            outcome.failed_step = step
            outcome.failure = Failure(
                "a task", str(error), not machine.is_reachable, kind=error.kind
            )
        return outcome

    def _reach(self, machine, event):
        self._record(machine, event)
        if not machine.is_reachable:
            raise StepFailed(_UNREACHABLE.cause)

    def _perform(self, machine, step, work):
        self._reach(machine, step)
        machine.run(lease.renew, token=work.run)
        if step in work.only_if_idle and machine.jobs:
            raise NodeFailure("the GPUs are in use", GPUS_IN_USE)
        if step == "reboot" and (machine.fix.repairs or machine.fix.referrals):
            fix = machine.fix.variables()
            machine.run(
                notes.note_reboot, faults=fix["repairs"], referrals=fix["referrals"], check=False
            )
        self._carry_out(machine, step)
        if not machine.is_reachable:
            raise StepFailed("the node did not come back")

    def _carry_out(self, machine, step):
        machine.perform(step)
        if step == "reboot":
            time.sleep(_REBOOT_SECONDS)
