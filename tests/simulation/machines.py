"""The loop tests' fake machine, with what a simulation adds to it.

Parsing a probe and assessing it are pure, and would take nearly all of a simulation's time. So the
real functions run once for each state that a machine can be in, and their results are kept.
"""

from dataclasses import replace

from provisioner.components.facts import parse
from provisioner.components.host import probe as host_probe
from provisioner.components.host.facts import Lock, parse_host
from provisioner.components.host.journal import Journal, Pass
from provisioner.plan.plan import assess
from tests.loop.fakes.machine import Machine

FOREIGN_HOLD = "nvidia-utils-580-server"
_facts = {}
_plans = {}
_EARLIER_PASS = Pass("earlier", "apply", "2026-12-26T00:00:00Z", "done", [])


class SimulatedMachine(Machine):
    def __init__(self, name, clock):
        super().__init__(name, clock)
        self.is_drained = False  # the before hook has started, and the after hook has not succeeded
        self.has_our_cordon = False
        self.has_foreign_cordon = False
        self.has_foreign_hold = False
        self.paused_since = None
        self.step_under_way = None
        self.was_left_unfinished = False  # when it was last locked
        self.failing_hooks = set()
        self.dies_in_reboot = False

    def await_work(self):
        while self.is_installing:
            self.clock.sleep(10)

    def probe(self):
        state = (self.installed, self.loaded, self.model, self.has_holds, self.has_persistence)
        state += (bool(self.jobs), self.has_foreign_hold)
        if state not in _facts:
            reply = super().probe()
            if self.has_foreign_hold:
                reply["state"]["holds"].remove(FOREIGN_HOLD)
            _facts[state] = (parse(reply), reply["host"])
        facts, host = _facts[state]
        own = {"host": host | {"boot_id": self.boot_id}, "state": self.run(host_probe.state)}
        return {"parsed": facts, **own}


def parse_quickly(reply):
    return replace(reply["parsed"], host=parse_host(reply))


def assess_quickly(node, facts):
    """The assessment is given only what the key holds, so it cannot depend on anything else."""
    host, journal = facts.host, facts.host.journal
    failed = tuple(replace(attempt, when="earlier") for attempt in journal.failed_disruptions)
    lock = host.lock and Lock("token", "someone", 1, host.lock.working)
    marks = (lock, host.disrupted, bool(journal.turn), bool(journal.paused), bool(journal.recent))
    key = (node.driver.version, id(facts.packages), tuple(facts.answers), failed, marks)
    if key not in _plans:
        plain = Journal(
            turn={"run": "some"} if journal.turn else {},
            paused=journal.paused and {"owner": "ana", "since": "noon", "reason": "a demo"},
            recent=(_EARLIER_PASS,) if journal.recent else (),
            failed_disruptions=failed,
        )
        host = replace(host, boot_id="boot", lock=lock, journal=plain)
        _plans[key] = assess(node, replace(facts, host=host))
    return _plans[key]
