"""One seed's fleet, its runs and its faults."""

import json
import random
import tempfile
from collections import Counter, deque
from contextlib import contextmanager
from dataclasses import dataclass
from functools import lru_cache, partial
from pathlib import Path

import pytest

from provisioner.components.health.actions import notes
from provisioner.inventory.load import load
from provisioner.rollout.nodes import memory, survey
from tests.loop.fakes.machine import NEW, OLD, node_code_in_memory
from tests.simulation import faults
from tests.simulation.controller import Controller
from tests.simulation.machines import (
    SimulatedMachine,
    assess_quickly,
    parse_quickly,
    referrals_quickly,
)
from tests.simulation.observer import REBOOT, RESTART, SAFE, Observer, Order, Violation
from tests.simulation.shape import Shape
from tests.simulation.shape_observer import ShapeObserver
from tests.simulation.slurm import SimulatedSlurm
from tests.simulation.timeline import Timeline

TRACE_LINES = 40
_STEP_SECONDS = {
    "set_holds": 2,
    "set_persistence": 5,
    "reset_gpus": 60,
    "transact": 400,
    "reboot": 400,
}
_EVENTS_PER_TURN = 15


@dataclass(frozen=True)
class Focus:
    """An upgrade with only these features and faults, in which a rare event comes soon."""

    features: tuple
    faults: tuple = ()


@contextmanager
def simulating():
    with pytest.MonkeyPatch.context() as patch, node_code_in_memory(patch):
        patch.setattr(survey, "parse", parse_quickly)
        patch.setattr(survey, "assess", assess_quickly)
        patch.setattr(memory, "referrals_to_store", referrals_quickly)
        yield


def simulate(seed, counts=None, focus=None):
    """The violation with its trace, or None. `counts` is told what has happened, and how often."""
    with tempfile.TemporaryDirectory() as folder:
        world = World(seed, Path(folder), Counter() if counts is None else counts, focus)
        try:
            world.play()
        except (Violation, Exception) as error:
            lines = [f"seed {seed}: {error!r}", world.description, *world.trace]
            return "\n".join(
                [*lines, f"Run it again with: python -m tests.simulation --seed {seed}"]
            )
    return None


def do_gpus_fail(seed):
    """They do in every third fleet, and most of those have a quarantine."""
    return seed % 3 == 1


def has_shape(seed):
    """Another third have Slurm, racks, units, groups or a soak, and so do a few of the former."""
    return (seed % 3 == 2 or seed % 15 == 1) and seed % 100 != 0


@lru_cache(maxsize=500)
def _inventory(text):
    with tempfile.NamedTemporaryFile("w", suffix=".yaml") as file:
        file.write(text)
        file.flush()
        return load(Path(file.name))


class World:
    def __init__(self, seed, folder, counts, focus=None):
        self.chance = chance = random.Random(seed)
        self.folder, self.counts = folder, counts
        self.clock = Timeline()
        self.trace = deque(maxlen=TRACE_LINES)
        self.controllers = []
        self.annotations = {}  # of each Node
        self.is_api_reachable = True
        self.can_write_on_controllers = True
        self._powered_off = set()

        self.shape = Shape.by_chance(chance) if has_shape(seed) else Shape()
        if focus:
            self.shape = Shape(focus.features)
        self.slurm = None

        # Every hundredth fleet is large. Most are small, where faults and runs meet most often.
        if seed % 100 == 0:
            size = [1000, 200, 500][seed // 100 % 3]
            self.budget = size // 50
        elif self.shape.features:
            size = chance.choice([2, 3, 4, 4, 5, 6])
            self.budget = chance.choice([1, 2, 2, 3, 3, 4])
        else:
            size = chance.choice([2, 3, 3, 4, 4, 5, 6, 8, 12])
            self.budget = chance.choice([1, 1, 2, 3])
        self.do_gpus_fail = do_gpus_fail(seed)
        self._faults = faults.FAULTS + faults.OF_GPUS if self.do_gpus_fail else faults.FAULTS
        self.wanted_driver = chance.choice(
            [NEW, OLD, OLD] if self.do_gpus_fail else [NEW, NEW, OLD]
        )
        if focus:
            self.wanted_driver = NEW
        self._configure(size)
        self.machines = {name: SimulatedMachine(name, self.clock) for name in self.inventory.nodes}
        self.observer = ShapeObserver(self) if self.shape.features else Observer(self)
        behind = chance.sample(list(self.machines.values()), min(size, 40))
        for machine in self.machines.values():
            machine.installed = machine.loaded = self.wanted_driver
            if machine in behind:
                self._set_back(machine)
            machine.has_pod = self.do_gpus_fail
            self.observer.update(machine)
        self._join_schedulers()
        self._chance_of_fault = chance.choice([0, 1, 2, 4, 6]) / (_EVENTS_PER_TURN * len(behind))
        if focus:
            self._faults = focus.faults
            self._chance_of_fault = (2 if focus.faults else 0) / (_EVENTS_PER_TURN * len(behind))
        counts[f"fleets of {'up to 12' if size <= 12 else size} nodes"] += 1

        counts.update(f"fleets with {feature}" for feature in self.shape.features)

    def _join_schedulers(self):
        in_slurm = {}
        for name, machine in self.machines.items():
            scheduler = self.shape.schedulers.get(name, "kubernetes")
            machine.is_in_kubernetes = scheduler == "kubernetes" and bool(self.inventory.cluster)
            if scheduler == "slurm":
                in_slurm[name] = machine
        if in_slurm:
            self.slurm = SimulatedSlurm(self, in_slurm)
            self._faults = self._faults + faults.OF_SLURM
            self.description += (
                f"\nSlurm {self.slurm.release}, ReturnToService={self.slurm.return_to_service}"
            )

    def _configure(self, size):
        chance = self.chance
        rollout = {"max_unavailable": self.budget, "max_failures": chance.choice([0, 0, 2])}
        rollout["window"] = {"from": "00:00", "to": "00:00"}
        if chance.random() < 0.5:
            rollout["hooks"] = {"before": ["drain"], "after": ["resume"]}
        settings = {"rollout": rollout, "drift": {"repair": "reboot"}}
        has_quarantine = self.do_gpus_fail and (size > 12 or chance.random() < 0.7)
        has_quarantine = has_quarantine and "slurm" not in self.shape.features
        if has_quarantine or chance.random() < 0.4:
            settings["cluster"] = {"kubeconfig": "/dev/null", "timeout": "1m"}
        self.quarantine_limit = 0
        if has_quarantine:
            max_nodes = chance.choice([1, 2, 5])
            settings["drift"] |= {"quarantine": True, "max_nodes": max_nodes}
            self.quarantine_limit = max(max_nodes, size // 10)
        driver = {"version": self.wanted_driver[:3], "owner": "host"}
        settings["defaults"] = {"driver": driver, "toolkit": {"owner": "host"}}
        settings["nodes"] = {f"gpu[1:{size}]": {}}
        if self.shape.features:
            self.shape.add_to(settings, [f"gpu{each + 1}" for each in range(size)], chance)
        self._settings = settings
        self.description = json.dumps(settings)
        self.inventory = _inventory(self.description)

    def _set_back(self, machine):
        chance = self.chance
        if self.wanted_driver == NEW and chance.random() < 0.7:
            machine.installed = machine.loaded = OLD
        elif chance.random() < 0.2:
            machine.loaded = None
        else:
            machine.has_persistence = chance.random() < 0.4
            machine.has_holds = chance.random() < 0.6
        if chance.random() < 0.2:
            machine.model = "0x20f1"
        if self.do_gpus_fail and chance.random() < 0.5:
            faults.fail_a_gpu(self, None, machine)
        elif self.do_gpus_fail and chance.random() < 0.4:
            faults.fail_a_gpu_at_the_next_boot(self, None, machine)

    def play(self):
        for _ in range(self.chance.randint(1, 3)):
            self._start_a_run()
        if self.quarantine_limit and self.chance.random() < 0.5:
            self._start_two_timers()
        self._run_to_the_end()

        # A soak, a window or a long job often leaves work for a later run.
        if self.shape.features:
            self._start_a_run()
            self._run_to_the_end()

        self.clock.start(self._insist_on_repairs, delay=3600)
        self._run_to_the_end()

        self._stop_the_faults()
        self.clock.start(self._converge, delay=3600)
        self._run_to_the_end()

    def _run_to_the_end(self):
        self.clock.run()
        for controller in self.controllers:
            if not controller.has_ended:
                self.observer.hangs(controller.order)

    def upgrade_every_node(self, budget):
        """With no fault, and no other run."""
        self.budget, self.wanted_driver, self._chance_of_fault = budget, NEW, 0
        self._configure(len(self.machines))
        for machine in self.machines.values():
            machine.installed = machine.loaded = OLD
            self.observer.update(machine)
        self.clock.start(lambda: self._run_undisturbed("only", "yes"))
        self.clock.run()

    def _converge(self):
        # A quarantine uses up the budget, and `apply` mends its nodes but does not return them.
        if any(machine.is_quarantined for machine in self.machines.values()):
            mend = self._controller("mend", "a", list(self.machines))
            # A member that is in quarantine may have to take others of its unit out with it.
            mend.order.ignores_outages = bool(self.shape.units)
            mend.run("yes", REBOOT)
            only_returns = {"repair": "report", "quarantine": False}
            self._controller("return", "a", list(self.machines), **only_returns).run(
                "remediate", SAFE
            )
        self._run_undisturbed("last", "yes")
        # Nothing that the faults have left may keep an unattended repair from a node.
        for machine in list(self.machines.values())[:12]:
            machine.has_holds = False
        self._run_undisturbed("timer", "remediate")

    def _run_undisturbed(self, name, how):
        controller = self._controller(name, "a", list(self.machines))
        code = controller.run(how, REBOOT)
        for status in controller.statuses:
            if status.state not in ("ok", "changed"):
                summaries = [finding.summary for finding in status.findings]
                self.note(name, status.name, f"{status.failure} {summaries}")
        self.observer.converges(controller.order, code)

    def _start_a_run(self):
        chance, names = self.chance, list(self.machines)
        if chance.random() < 0.5:
            selected = set(chance.sample(names, chance.randint(1, len(names))))
            names = [name for name in names if name in selected]
        workstation = chance.choice("ab")
        how = chance.choice(["yes", "yes", "yes", "prompt", "prompt", "remediate"])
        level = chance.choice([REBOOT] * 6 + [RESTART, SAFE]) if how == "yes" else REBOOT
        if self.do_gpus_fail and chance.random() < 0.5:
            how, level = "remediate", chance.choice([REBOOT, REBOOT, SAFE])
        drift = {"repair": "report"} if (how, level) == ("remediate", SAFE) else {}
        controller = self._controller(f"run{len(self.controllers)}", workstation, names, **drift)
        controller.order.ignores_outages = how != "remediate" and chance.random() < 0.15
        delay = chance.choice([0, 0, chance.uniform(0, 20), chance.uniform(0, 3000)])
        self.description += f"\n{how} at level {level}: {str(controller.order)[:200]}"
        self.clock.start(lambda: controller.run(how, level), delay)

    def _start_two_timers(self):
        """Each has half of the fleet and only reports, and they race for the quarantine."""
        names = list(self.machines)
        for half in (0, 1):
            timer = self._controller(f"half{half}", "ab"[half], names[half::2], repair="report")
            self.clock.start(partial(timer.run, "remediate", SAFE))

    def _insist_on_repairs(self):
        """A person applies twice more to a node whose GPU nothing will cure."""
        self._chance_of_fault = 0
        for machine in self.machines.values():
            if any(not fault.cured_by for fault in machine.health.faults):
                for attempt in range(2):
                    self._controller(f"again{attempt}", "a", [machine.name]).run("yes", REBOOT)
                return

    def _controller(self, name, workstation, selected, **drift):
        self.controllers.append(Controller(self, Order(name, workstation, selected), **drift))
        return self.controllers[-1]

    def _stop_the_faults(self):
        self._chance_of_fault = 0
        self.can_write_on_controllers = True
        for machine in self.machines.values():
            machine.jobs, machine.failing_hooks, machine.refusing = [], set(), set()
            machine.is_disk_full = machine.dies_in_reboot = False
            machine.has_foreign_cordon = machine.has_foreign_hold = False
            # A reboot that a fault has undone is tried again only once its cause is removed.
            if machine.edits:
                machine.edits += 1
            if machine.paused_since is not None:
                machine.paused_since = None
                machine.edit_journal(paused=None)
            machine.health.with_next_boot, machine.health.refuses_reset = [], False
            self.power_on(machine)
            self._service(machine)
            self.observer.update(machine)
        if self.slurm:
            self.slurm.recover()
        if self.shape.windows:
            self.shape.open_the_windows(self._settings)
            self.inventory = _inventory(json.dumps(self._settings))

    def _service(self, machine):
        """A person sees to what is incurable or has been tried. The rest is for `apply` to mend."""
        if "health" in machine.journal or any(not f.cured_by for f in machine.health.faults):
            machine.health.replace_gpus()
            entry = {"run": "person", "command": "acknowledge", "changes": []}
            dead_run = (machine.probe()["state"]["lock"] or {}).get("token")
            machine.run(notes.acknowledge, entry=entry, lasting=[], lock_seen=dead_run)

    # These are for the controllers.

    def state_folder(self, workstation):
        return _StateFolder(self, workstation)

    def note(self, actor, name, event):
        self.trace.append(f"{self.clock.monotonic():8.1f} {actor:6} {name:8} {event}")

    def before_event(self, controller, name, event):
        self.counts[event] += 1
        if self.chance.random() < self._chance_of_fault:
            self._strike(self.chance.choice(self._faults), controller, name)
        self.note(controller.order.name, name, event)

    def during_prompt(self, controller):
        if self._chance_of_fault:
            self._strike(faults.upgrade_the_libraries_under_the_driver, controller, None)

    def after_drain(self, order, machine):
        """While a node or a canary waits, there are few events for a fault to strike before."""
        fault = self.chance.choice([faults.resume_a_node, faults.drain_as_an_administrator])
        self._may_strike_within(300, fault, order, machine)

    def after_turn(self, order, machine):
        if self.shape.soak:
            self._may_strike_within(self.shape.soak, faults.sicken_the_canary, order, machine)

    def _may_strike_within(self, seconds, fault, order, machine):
        if self._chance_of_fault and self.chance.random() < 0.3:
            controller = next(each for each in self.controllers if each.order is order)
            strike = partial(self._strike_node, fault, controller, machine.name)
            self.clock.start(strike, self.chance.uniform(0, seconds))

    def _strike(self, fault, controller, name):
        if name not in self.machines or self.chance.random() < 0.4:
            name = self.chance.choice(list(self.machines))
        self._strike_node(fault, controller, name)

    def _strike_node(self, fault, controller, name):
        self._let_slurm_catch_up()
        self.counts[fault.__name__] += 1
        self.note("FAULT", name, f"{fault.__name__} ({controller.order.name})")
        fault(self, controller, self.machines[name])
        self.observer.update(self.machines[name])

    def begin_step(self, machine, step):
        """The step goes on whatever becomes of its run. Returns the seconds that it takes."""
        seconds = self.chance.uniform(0.1, 1) * _STEP_SECONDS[step]
        machine.step_under_way = step
        machine.is_installing = step == "transact"
        if step == "reset_gpus":
            machine.take_effect(step)
        self.observer.update(machine)
        boot = machine.boot_id
        if step == "reboot":
            self.power_off(machine)

        def end():
            machine.step_under_way, machine.is_installing = None, False
            if step not in ("reboot", "reset_gpus"):
                # A power cut ends a step with no effect.
                if machine.boot_id == boot and machine.name not in self._powered_off:
                    machine.take_effect(step)
            elif step == "reboot" and not machine.dies_in_reboot:
                self.power_on(machine)
            self.observer.update(machine)

        self.clock.start(end, seconds)
        return seconds

    # These are for the faults too.

    def _let_slurm_catch_up(self):
        """It counts a node's silence from the last time that it was asked."""
        if self.slurm:
            self.slurm.catch_up()

    def power_off(self, machine):
        self._let_slurm_catch_up()
        machine.is_reachable = False
        self._powered_off.add(machine.name)
        self.observer.update(machine)

    def power_on(self, machine):
        if machine.name in self._powered_off:
            self._powered_off.remove(machine.name)
            machine.boot()
            self.note("node", machine.name, "has booted")
            self.reconnect(machine)

    def reconnect(self, machine):
        machine.is_reachable = machine.name not in self._powered_off
        self.observer.update(machine)


class _StateFolder:
    """A workstation's folder, in which nothing new can be written once the disks are full."""

    def __init__(self, world, workstation):
        self._world, self._workstation = world, workstation

    def __truediv__(self, name):
        if self._world.can_write_on_controllers:
            return self._world.folder / self._workstation / name
        return Path("/dev/null", name)
