"""The loop tests' fake Slurm, which here also knows whose each drain really is.

No job of it has a GPU open, so a probe never sees one, and only the drain protects it.
"""

from types import SimpleNamespace

from tests.loop.fakes.slurm import FakeSlurm

_MINUTE, _WEEK = 60, 7 * 86400
_JOB_SECONDS = [2 * _MINUTE, 2 * _MINUTE, 10 * _MINUTE, 30 * _MINUTE, 3 * _WEEK]
# A node that is DOWN is drained under the reason that it has. Any other makes it a person's.
_REASONS_THAT_WE_LIFT = ("provisioner:", "Not responding", "Node unexpectedly rebooted")


class SimulatedSlurm(FakeSlurm):
    def __init__(self, world, machines):
        chance = world.chance
        super().__init__(
            machines,
            world.clock,
            history=SimpleNamespace(record=lambda name, event: None),
            release=chance.choice(["22.05", "23.02", "24.11"]),
            return_to_service=chance.choice([0, 1, 2]),
            accounting=chance.random() < 0.5,
        )
        self._world = world
        self._order = None  # of the run whose command is being served
        for name in machines:
            if chance.random() < 0.5:
                self.submit_some_job(name)
            if chance.random() < 0.1:
                self.drain_for_another(name, "bad DIMM")

    def run_for(self, order, argv):
        self._order = order
        output = self.run(argv)
        if "show" in argv and argv[-1] in self.nodes and not output.rc:
            self._world.observer.looks_in_slurm(order, self.nodes[argv[-1]].machine)
        return output

    # These are for the faults.

    def submit_some_job(self, name):
        chance = self._world.chance
        seconds = chance.choice(_JOB_SECONDS)
        epilog = chance.choice([0, 20, 3 * _MINUTE])
        limit = chance.choice([None, seconds * 2])
        if self.is_up and self.submit(name, seconds=seconds, limit=limit, epilog=epilog):
            self._world.counts["job"] += 1
            self._world.note("slurm", name, f"starts a job of {seconds} s")

    def drain_for_another(self, name, reason):
        if self.is_up:
            self.update(name, "DRAIN", reason)
            self._belongs_to_another(name)

    def resume_for_another(self, name):
        """A job is waiting for the node."""
        self.catch_up()
        if self.is_up and not super()._update(name, "RESUME", None, "alice"):
            machine = self.nodes[name].machine
            machine.has_our_cordon = machine.has_foreign_cordon = False
            self._world.observer.is_opened_by_another(machine)
            self._world.clock.start(lambda: self.submit_some_job(name), 3)

    def recover(self):
        """The jobs end, and a person sees to every node but those that the tool has drained."""
        self.is_up, self.jobs = True, []
        for name, node in self.nodes.items():
            node.gpus_found, node.slurmd_delay = None, 5
            self.restart_slurmd(name)
            if not (node.reason or "").startswith("provisioner"):
                node.base = "IDLE"  # the tool never ends a DOWN that was there before its turn
            if not node.machine.has_our_cordon:
                super()._update(name, "RESUME", None, "alice")
                node.machine.has_foreign_cordon = False
            self._world.observer.update(node.machine)

    # These are for the observer.

    def has_jobs(self, name):
        self.catch_up()
        return bool(self._jobs_on(name))

    def is_drained(self, name):
        return "DRAIN" in self.nodes[name].flags

    def is_registered(self, name):
        return not self.nodes[name].flags & {"NOT_RESPONDING", "INVALID_REG"}

    # What follows tells the observer of each change.

    def catch_up(self):
        super().catch_up()
        self.jobs = [job for job in self.jobs if job.is_present]
        for name, node in self.nodes.items():
            is_down = node.base == "DOWN" or not self.is_registered(name)
            if is_down != node.machine.is_down_in_slurm:
                node.machine.is_down_in_slurm = is_down
                self._world.note("slurm", name, f"{self._state(name)} ({node.reason})")
                self._world.observer.update(node.machine)

    def _scontrol_update(self, given):
        name, order, observer = given["NodeName"], self._order, self._world.observer
        node, jobs = self.nodes[name], self._jobs_on(name)
        machine, drains = node.machine, given["State"] == "DRAIN"
        output = super()._scontrol_update(given)
        if output.rc:
            return output
        self._world.counts["slurm drain" if drains else "slurm resume"] += 1
        self._world.note(order.name, name, f"slurm {given['State']}: {given.get('Reason')}")
        observer.updates_slurm(order, machine, kills_jobs=jobs != self._jobs_on(name))
        if not drains:
            observer.resumes(order, machine)
        elif not machine.has_our_cordon:
            observer.drains(order, machine)
            self._world.after_drain(order, machine)
        machine.has_our_cordon, machine.has_foreign_cordon = drains, False
        observer.update(machine)
        if drains and not node.reason.startswith(_REASONS_THAT_WE_LIFT):
            self._belongs_to_another(name)
        return output

    def _register(self, name):
        super()._register(name)
        if self.is_registered(name):
            self._world.observer.registers(self.nodes[name].machine)

    def _reject(self, name, reason):
        before = self.is_drained(name), self.nodes[name].reason
        super()._reject(name, reason)
        if self.is_drained(name) and before != (True, self.nodes[name].reason):
            self._belongs_to_another(name)

    def _belongs_to_another(self, name):
        machine = self.nodes[name].machine
        machine.has_our_cordon, machine.has_foreign_cordon = False, True
        self._world.observer.is_drained_by_another(machine)
