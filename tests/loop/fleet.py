"""Fake machines with an inventory, and the real loop to run over them."""

import itertools
import json
import threading
from unittest import mock

from provisioner.cli.confirming import if_confirmed
from provisioner.cli.nodes import plan_file
from provisioner.cli.options import Options
from provisioner.components.updates.wanted import Updates
from provisioner.drift.permission import unattended
from provisioner.inventory.load import load
from provisioner.model.finding import Disruption
from provisioner.plan import saved_plan
from provisioner.rollout.context import Context
from provisioner.rollout.identity import Identity
from provisioner.rollout.nodes.acknowledging import acknowledge_faults
from provisioner.rollout.nodes.apply import apply
from provisioner.rollout.nodes.permission import NodePermission
from provisioner.rollout.nodes.run import Run
from provisioner.rollout.nodes.survey import Survey
from provisioner.rollout.schedulers import configured
from provisioner.rollout.workers import Threads
from provisioner.status import Status, exit_code
from tests.loop.fakes.api_server import FakeApiServer
from tests.loop.fakes.clock import FakeClock
from tests.loop.fakes.engine import FakeEngine
from tests.loop.fakes.history import History
from tests.loop.fakes.machine import Machine
from tests.loop.fakes.slurm import FakeSlurm
from tests.simulation.timeline import Timeline, Workers


class Result(dict):
    """Each node's `Status` at the end of a run, by its name."""

    @property
    def exit_code(self):
        return exit_code(self.values())

    @property
    def states(self):
        return [status.state for status in self.values()]

    @property
    def held(self):
        """The id of the reason that each node's work was left undone."""
        return {name: status.wait_reason.id for name, status in self.items() if status.wait_reason}


class Fleet:
    """Healthy machines, named gpu01 onwards. `settings` are the top level of the inventory."""

    def __init__(self, folder, count, settings):
        self.folder, self.settings = folder, settings
        self.driver = "580"  # "595" makes an upgrade due: a transaction, and then a reboot
        self.reason = ""  # the --reason of each run
        self.clock = FakeClock()
        self.history = History()
        self.winding_down = threading.Event()  # the first Ctrl-C sets it
        names = [f"gpu{number:02}" for number in range(1, count + 1)]
        self.machines = {name: Machine(name, self.clock) for name in names}
        self._run_numbers = itertools.count(1)
        self.log = []
        self.tallies = []  # what the user was told of how far the turns have come
        self.show_tally = self.tallies.append
        self.forks = 20
        self.make_workers = Threads
        self.api = None
        self.schedulers = []  # beside those that the inventory asks for
        self.engine = None  # of the last run
        self.result = None  # of the last run, even if it was interrupted

    def __getitem__(self, name):
        return self.machines[name]

    def __iter__(self):
        return iter(self.machines.values())

    def join_kubernetes(self):
        self.settings["cluster"] = {"kubeconfig": "/dev/null", "timeout": "5m"}
        self.api = FakeApiServer(self.machines, self.history)
        return self.api

    def join_slurm(self, **options):
        """`options` are those of `FakeSlurm`."""
        self.settings.setdefault("defaults", {}).setdefault("slurm", {})
        return FakeSlurm(self.machines, self.clock, self.history, **options)

    def apply_in_simulated_time(self, *arguments, meanwhile=None, **options):
        """Turns then wait side by side. `meanwhile` has functions by the second of their call."""
        timeline = Timeline(self.clock.monotonic())
        self.clock = timeline
        for machine in self:
            machine.clock = timeline
        self.make_workers = lambda: Workers(timeline)
        for seconds, function in (meanwhile or {}).items():
            timeline.start(function, seconds)
        timeline.start(lambda: self.apply(*arguments, **options))
        timeline.run()
        return self.result

    def most_in_turn(self):
        """The most nodes that were ever between a disruptive step and their unlocking."""
        in_turn, most = set(), 0
        for name, event in self.history.events:
            if event in ("transact", "set_persistence", "reset_gpus", "reboot"):
                in_turn.add(name)
            elif event == "unlock":
                in_turn.discard(name)
            most = max(most, len(in_turn))
        return most

    def apply(
        self,
        allow="reboot",
        *,
        ignore_busy=False,
        no_rollback=False,
        ignore_outages=False,
        **options,
    ):
        def permit(inventory, identity):
            level = Disruption[allow.upper()]
            return NodePermission(
                level, ignore_busy, identity, no_rollback, ignore_outages=ignore_outages
            )

        return self._run(permit, **options)

    def remediate(self, **options):
        return self._run(unattended, **options)

    def check(self):
        statuses = [Status(node) for node in self.inventory().managed]
        Survey(FakeEngine(self.machines, self.history), self.identity()).look(statuses)
        return Result({status.name: status for status in statuses})

    def plan(self, update=(), retry=False):
        """As `plan -o`, through a real file."""
        inventory, asked = self.inventory(), {"updates": Updates.of(update)}
        statuses = [Status(node.model_copy(update=asked)) for node in inventory.managed]
        Survey(FakeEngine(self.machines, self.history), self.identity(), retry).look(statuses)
        options, path = (
            Options((self.folder,), None, False, update=update),
            self.folder / "plan.json",
        )
        plan_file.save(options, path, inventory, statuses)
        return saved_plan.load(path)

    def acknowledge(self, name):
        engine = FakeEngine(self.machines, self.history)
        entry = {"run": self.identity().token, "command": "acknowledge", "changes": []}
        survey = Survey(engine, self.identity())
        return acknowledge_faults(engine, survey, [self.check()[name]], entry)[name]

    def inventory(self):
        defaults = {"driver": {"version": self.driver, "owner": "host"}}
        defaults |= {"toolkit": {"owner": "host"}, **self.settings.get("defaults", {})}
        nodes = {name: {} for name in self.machines} | self.settings.get("nodes", {})
        path = self.folder / "inventory.yaml"
        path.write_text(json.dumps({**self.settings, "defaults": defaults, "nodes": nodes}))
        return load(path)

    def _run(
        self,
        permit,
        limit=None,
        retry=False,
        break_lock=False,
        prompt=None,
        workstation="a",
        update=(),
        plan=None,
    ):
        """With `prompt`, the plan is confirmed, and that function is called before the yes."""
        inventory, identity = self.inventory(), self.identity(break_lock)
        names = limit or [node.name for node in inventory.managed]
        asked = {"updates": Updates.of(update)}
        statuses = [Status(inventory.nodes[name].model_copy(update=asked)) for name in names]
        if plan:
            statuses = [Status(plan.bind(status.node)) for status in statuses]
        result = self.result = Result({status.name: status for status in statuses})
        context = self.context(inventory, identity, workstation)
        survey = Survey(context.engine, identity, retry)
        survey.look(statuses)
        survey.await_orphans(statuses)
        permission = permit(inventory, identity)
        if prompt:
            permission = if_confirmed(permission, Options((self.folder,), None, False), statuses)
            prompt()
        apply(Run(**vars(context), permission=permission, survey=survey), statuses)
        return result

    def identity(self, break_lock=False):
        identity = Identity(break_lock, self.reason)
        identity.token = f"run-{next(self._run_numbers)}"
        return identity

    def context(self, inventory, identity, workstation="a", drains=True):
        self.engine = FakeEngine(self.machines, self.history, self.forks)
        if self.api:
            self.api.cluster = inventory.cluster
        state_folder = self.folder / workstation
        with mock.patch.object(configured, "Tools", return_value=self.api):
            own = configured.schedulers(
                inventory,
                self.clock,
                self.log.append,
                state_folder,
                drains,
                caller=self.engine if drains else None,
            )
        return Context(
            inventory,
            identity,
            self.engine,
            [*own, *self.schedulers],
            self.clock,
            self.make_workers(),
            show=lambda name, activity: None,
            show_tally=self.show_tally,
            winding_down=self.winding_down,
            state_folder=state_folder,
        )
