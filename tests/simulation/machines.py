"""The loop tests' fake machine, with what a simulation adds to it.

Parsing a probe and assessing it are pure, and would take nearly all of a simulation's time. So the
real functions run once for each state that a machine can be in, and their results are kept.
"""

import json
from dataclasses import replace

from provisioner.components.facts import parse
from provisioner.components.health import assess as health
from provisioner.components.health.facts import parse_health
from provisioner.components.health.verdict import referrals_to_store
from provisioner.components.host import probe as host_probe
from provisioner.components.host.facts import Lock, parse_host
from provisioner.components.host.journal import Journal, Pass
from provisioner.plan.plan import assess
from tests.loop.fakes.gpu_health import GpuHealth
from tests.loop.fakes.machine import Machine

FOREIGN_HOLD = "nvidia-utils-580-server"
_facts = {}
_plans = {}
_EARLIER_PASS = Pass("earlier", "apply", "2026-12-26T00:00:00Z", "done", [])


class SimulatedMachine(Machine):
    def __init__(self, name, clock):
        super().__init__(name, clock)
        self.is_drained = False  # the before hook has started, and the after hook has not succeeded
        self.is_in_kubernetes = False
        self.has_our_cordon = False  # this and the foreign one may be drains in Slurm
        self.is_down_in_slurm = False  # or it is not registered there
        self.is_quarantined = False
        self.has_foreign_cordon = False
        self.has_pod = False  # one without GPUs, which a drain evicts
        self.has_foreign_hold = False
        self.paused_since = None
        self.step_under_way = None
        self.was_left_unfinished = False  # when it was last locked
        self.failing_hooks = set()
        self.dies_in_reboot = False
        self.has_had_gpu_fault = False
        self._healths = {}

    def fail_gpu(self, fault, at_next_boot=False):
        self.has_had_gpu_fault = True
        if at_next_boot:
            self.health.with_next_boot.append(fault)
        else:
            self.health.strike(fault.signal, fault.gpu, fault.cured_by)

    def await_work(self):
        while self.is_installing:
            self.clock.sleep(10)

    def probe(self):
        state = (self.installed, self.loaded, self.model, self.has_holds, self.has_persistence)
        state += (bool(self.jobs), self.has_foreign_hold)
        if state not in _facts:
            reply = self._probe_without_gpu_faults()
            if self.has_foreign_hold:
                reply["state"]["holds"].remove(FOREIGN_HOLD)
            _facts[state] = (parse(reply), reply)
        facts, usual = _facts[state]
        host = usual["host"] | {"boot_id": self.boot_id}
        own = {"host": host, "state": self.run(host_probe.state)}
        if self.has_had_gpu_fault:
            facts = replace(facts, health=self._parsed_health(state, usual | own))
        return {"parsed": facts, **own}

    def _parsed_health(self, state, reply):
        shown = (self.health.faults, self.health.read_log(), self.journal.get("health"))
        key = repr((state, self.boot_id, self.clock_error, shown))
        if key not in self._healths:
            section = json.loads(json.dumps(reply["health"]))
            self._show_health(section)
            self._healths[key] = parse_health(reply | {"health": section})
        return self._healths[key]

    def _probe_without_gpu_faults(self):
        own, self.health = self.health, GpuHealth(self)
        reply = super().probe()
        self.health, reply["health"]["record"] = own, None
        return reply


def parse_quickly(reply):
    return replace(reply["parsed"], host=parse_host(reply))


def _once_for_each_health(function):
    """A machine gives the same `facts.health` until it changes, so the result is kept on that."""

    def quickly(node, facts):
        kept = vars(facts.health)
        if function.__name__ not in kept:
            kept[function.__name__] = function(node, facts)
        return kept[function.__name__]

    return quickly


referrals_quickly = _once_for_each_health(referrals_to_store)


@_once_for_each_health
def _gpu_faults(node, facts):
    """The real findings, without what differs from one machine to the next and decides nothing."""
    plain = replace(facts, host=replace(facts.host, boot_id="boot"))
    return tuple(replace(finding, summary="") for finding in health.assess(node, plain))


def assess_quickly(node, facts):
    """The assessment is given only what the key holds, so it cannot depend on anything else."""
    host, journal = facts.host, facts.host.journal
    failed = tuple(replace(attempt, when="earlier") for attempt in journal.failed_disruptions)
    lock = host.lock and Lock("token", "someone", 1, host.lock.working)
    marks = (lock, host.disrupted, bool(journal.turn), bool(journal.paused), bool(journal.recent))
    key = (node.driver.version, id(facts.packages), tuple(facts.answers), failed, marks)
    key += _gpu_faults(node, facts)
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
