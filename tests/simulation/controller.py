"""One run of the command: the real loop, behind a fake engine, fake hooks and a fake API server."""

import threading
from dataclasses import dataclass, replace

from provisioner.cli.confirming import if_confirmed
from provisioner.cli.options import Options
from provisioner.cluster.client.errors import ClusterError, Reason
from provisioner.cluster.client.tools import Tools
from provisioner.drift.permission import unattended
from provisioner.drift.quarantine import QuarantineKeeper
from provisioner.engine.calls import Lock, RollCall, SlurmCommand, Unlock
from provisioner.engine.events import Failure
from provisioner.engine.protocol import Cancelled
from provisioner.model.finding import Disruption
from provisioner.remote.shell import UNTOUCHED
from provisioner.remote.shell import Failure as NodeFailure
from provisioner.rollout.identity import Identity
from provisioner.rollout.nodes.apply import apply
from provisioner.rollout.nodes.permission import NodePermission
from provisioner.rollout.nodes.run import Run
from provisioner.rollout.nodes.survey import Survey
from provisioner.rollout.schedulers.hooks import HookHandover, HookScheduler
from provisioner.rollout.schedulers.kubernetes import KubernetesScheduler
from provisioner.rollout.schedulers.protocol import StepFailed
from provisioner.rollout.schedulers.slurm import SlurmScheduler, clusters
from provisioner.status import Status, exit_code
from tests.loop.fakes.engine import FakeEngine
from tests.loop.fakes.history import Killed
from tests.simulation.timeline import Workers

FORKS = 20
_LONGEST_RUN_SECONDS = 12 * 3600
_PODS_OF = "/api/v1/pods?fieldSelector=spec.nodeName%3D"


class Controller:
    """It is also the run's clock, since nothing that a killed run does may have any effect."""

    def __init__(self, world, order, **drift):
        """`drift` has the settings in which this run's inventory differs."""
        self.world, self.order = world, order
        self.inventory = world.inventory
        if drift:
            self.inventory = replace(
                world.inventory, drift=world.inventory.drift.model_copy(update=drift)
            )
        self.is_killed = False
        self.has_ended = False
        self.keeper = None  # of `remediate`
        self.winding_down = threading.Event()
        self.engine = SimulatedEngine(self)
        self.monotonic, self.now = world.clock.monotonic, world.clock.now
        self.statuses = [Status(world.inventory.nodes[name]) for name in order.selected]
        self.identity = SimulatedIdentity(self)

    def sleep(self, seconds):
        self.world.clock.sleep(seconds)
        if self.monotonic() > self.order.started + _LONGEST_RUN_SECONDS:
            self.world.observer.hangs(self.order)
        self._stop_if_killed()

    def record(self, name, event):
        """Time passes and a fault may strike, and then the event takes effect."""
        self.sleep(self.world.chance.uniform(0.1, 2))
        self.world.before_event(self, name, event)
        self._stop_if_killed()

    def _stop_if_killed(self):
        if self.is_killed:
            raise Killed

    def run(self, how, level):
        """`how` is "yes", "prompt" or "remediate". Returns the exit code, if there is one."""
        try:
            self._apply(how, level)
        except (Killed, Cancelled):
            return None
        finally:
            self.has_ended = True
        code = 1 if self.keeper and self.keeper.error else exit_code(self.statuses)
        self.world.note(self.order.name, "-", f"exits {code}")
        self.world.observer.exits(self.order, code)
        return code

    def _apply(self, how, level):
        world, order, inventory = self.world, self.order, self.inventory
        order.started = order.last_step = self.monotonic()
        order.is_unattended = how == "remediate"
        order.allowed = dict.fromkeys(order.selected, level)
        survey = Survey(self.engine, self.identity)
        survey.look(self.statuses)
        survey.await_orphans(self.statuses)
        permission = NodePermission(
            Disruption(level), False, self.identity, ignore_outages=order.ignores_outages
        )
        if how == "remediate":
            permission = unattended(inventory, self.identity)
        if how == "prompt":
            order.allowed = {s.name: int(s.plan.forecast or 0) for s in self.statuses}
            permission = if_confirmed(
                permission, Options((world.folder,), None, False), self.statuses
            )
            self.sleep(world.chance.uniform(1, 300))
            world.during_prompt(self)
        schedulers = [
            SimulatedHooks(lambda node: inventory.rollout_of(node).hooks, self, print, world.folder)
        ]
        if inventory.cluster:
            schedulers.append(KubernetesScheduler(inventory, SimulatedApi(self), self, drains=True))
        for members in clusters(inventory):
            schedulers.append(SlurmScheduler(inventory, members, self.engine, self))
        run = Run(
            inventory,
            self.identity,
            self.engine,
            schedulers,
            self,
            Workers(world.clock),
            show=lambda name, activity: None,
            winding_down=self.winding_down,
            state_folder=world.state_folder(order.workstation),
            permission=permission,
            survey=survey,
        )
        if how == "remediate":
            self.keeper = QuarantineKeeper(
                inventory, schedulers, self.engine, survey, self.identity
            )
            self.keeper.around(self.statuses, repair=lambda: apply(run, self.statuses))
        else:
            apply(run, self.statuses)


class SimulatedIdentity(Identity):
    def __init__(self, controller):
        super().__init__()
        self._controller = controller
        self.token = f"{controller.world.chance.getrandbits(16):04x}-{controller.order.name}"

    def has_died(self, lock):
        """A run sees the processes of its own workstation."""
        own = self._controller
        other = next(each for each in own.world.controllers if each.identity.token == lock.token)
        is_near = other.order.workstation == own.order.workstation
        return not lock.remaining or (is_near and (other.is_killed or other.has_ended))


class SimulatedEngine(FakeEngine):
    def __init__(self, controller):
        super().__init__(controller.world.machines, controller)
        self._controller, self._world = controller, controller.world

    def call(self, calls):
        """Many nodes answer side by side, so time passes once for each batch of them."""
        if len(calls) <= FORKS:
            return super().call(calls)
        if len(calls) > len(self._machines) / 2 and isinstance(
            next(iter(calls.values())), RollCall
        ):
            self._world.counts["roll call of the fleet"] += 1
        outcomes = {}
        for index, (node, call) in enumerate(calls.items()):
            answer = self._answer if index % FORKS else self._call
            outcomes[node.name] = answer(self._machines[node.name], call)
        return outcomes

    def _reply(self, machine, call):
        observer = self._world.observer
        if isinstance(call, SlurmCommand):
            return {"output": machine.slurm.run_for(self._controller.order, call.argv)._asdict()}
        if isinstance(call, Lock):
            journal = machine.journal
            is_unfinished = bool(journal.get("turn") or journal.get("disrupted"))
        reply = super()._reply(machine, call)
        if reply.get("locked"):
            machine.was_left_unfinished = is_unfinished
            observer.locked(self._controller.order, machine)
        if isinstance(call, Unlock):
            observer.unlocked(self._controller.order, machine)
            if call.returned:
                self._world.after_turn(self._controller.order, machine)
        if "probe" in reply:
            observer.probed(self._controller.order, machine)
        return reply

    def _change(self, machine, work, on_step):
        outcome = super()._change(machine, work, on_step)
        if "probe" in outcome.reply:
            self._world.observer.probed(self._controller.order, machine)
        return outcome

    def _carry_out(self, machine, step):
        controller, observer = self._controller, self._world.observer
        if step == "transact" and machine.has_foreign_hold:
            observer.meets_foreign_hold(controller.order, machine)
            raise NodeFailure("held packages would change", UNTOUCHED)
        if step in machine.refusing:
            machine.perform(step)
        if step == "reset_gpus" and machine.is_disk_full:
            raise NodeFailure("the reset cannot be recorded, since the disk is full")
        observer.steps(controller.order, machine, step)
        controller.sleep(self._world.begin_step(machine, step))


class SimulatedHooks(HookScheduler):
    def handover(self, node, turn):
        return SimulatedHookHandover(self, self.settings_of(node), node, turn)


@dataclass(frozen=True)
class SimulatedHookHandover(HookHandover):
    """The hooks drain and resume the node in a batch system that the tool cannot read."""

    def _run(self, which, program):
        controller = self.hooks.clock
        world, machine = controller.world, controller.world.machines[self.node.name]
        controller.record(machine.name, f"{which} hook")
        if which == "before":
            world.observer.takes_out(controller.order, machine)
            machine.is_drained = True
            world.observer.update(machine)
        else:
            world.observer.hands_back(controller.order, machine)
        for _ in range(world.chance.choice([0, 1, 1, 12])):
            self.turn.keep_alive()
            controller.sleep(30)
        if which in machine.failing_hooks:
            raise StepFailed(Failure(f"run the {which} hook", "it exited 1"))
        if which == "after":
            machine.is_drained = False
        elif world.chance.random() < 0.8:
            machine.jobs = []
        world.observer.update(machine)


class SimulatedApi(Tools):
    """Its Nodes are made from the machines as they are. No pod of theirs has a GPU."""

    def __init__(self, controller):
        self.cluster = controller.world.inventory.cluster
        self._controller, self._world = controller, controller.world

    def get(self, path):
        name = path.removeprefix("/api/v1/nodes/")
        self._connect(name if name in self._world.machines else "-", "read the cluster")
        if path == "/api/v1/nodes":
            self._world.observer.lists_nodes(self._controller.order)
            machines = self._world.machines.values()
            return {"items": [self._node(each) for each in machines if each.is_in_kubernetes]}
        if name in self._world.machines:
            return self._node(self._world.machines[name])
        machine = self._world.machines.get(path.removeprefix(_PODS_OF))
        return {"items": [self._pod(machine)] if machine and machine.has_pod else []}

    def post(self, path, body, seconds=None):
        """An eviction. It comes from a real thread, in which no simulated time can pass."""
        if "dryRun" not in body["deleteOptions"]:
            machine = self._world.machines[body["metadata"]["name"]]
            self._world.counts["evict"] += 1
            self._world.note(self._controller.order.name, machine.name, "evict")
            self._world.observer.evicts(self._controller.order, machine)
            machine.has_pod = False
            self._world.observer.update(machine)

    def replace(self, item):
        world, order = self._world, self._controller.order
        machine = world.machines[item["metadata"]["name"]]
        cordons = bool(item["spec"].get("unschedulable"))
        annotations = item["metadata"]["annotations"]
        self._connect(machine.name, "write the Node")
        now = self._node(machine)
        if now["metadata"]["resourceVersion"] != item["metadata"]["resourceVersion"]:
            raise ClusterError("the object has been modified", Reason.CONFLICT)
        if cordons and not now["spec"]:
            self._cordon(machine, for_turn="provisioner/cordon" in annotations)
        elif now["spec"] and not cordons:
            self._note(machine, "return" if machine.is_quarantined else "uncordon")
            world.observer.uncordons(order, machine)
            machine.has_our_cordon = machine.is_quarantined = False
        world.annotations[machine.name] = annotations
        world.observer.update(machine)

    def _cordon(self, machine, for_turn):
        observer, order = self._world.observer, self._controller.order
        self._note(machine, "cordon" if for_turn else "quarantine")
        if for_turn:
            observer.takes_out(order, machine)
            machine.has_our_cordon = True
        else:
            observer.quarantines(order, machine)
            machine.is_quarantined = True

    def _note(self, machine, event):
        self._world.counts[event] += 1
        self._world.note(self._controller.order.name, machine.name, event)

    def _connect(self, name, event):
        self._controller.record(name, event)
        if not self._world.is_api_reachable:
            raise ClusterError("the API server cannot be reached", Reason.UNREACHABLE)

    def _pod(self, machine):
        owner = {"kind": "ReplicaSet", "controller": True}
        names = {"name": machine.name, "namespace": "default", "uid": machine.name}
        return {"metadata": names | {"ownerReferences": [owner]}, "spec": {}}

    def _node(self, machine):
        annotations = self._world.annotations.get(machine.name, {})
        is_ours = machine.has_our_cordon or machine.is_quarantined
        cordons = {"provisioner": is_ours, "kubectl": machine.has_foreign_cordon}
        owners = [manager for manager, has_cordoned in cordons.items() if has_cordoned]
        field = {"f:spec": {"f:unschedulable": {}}}
        gpus = machine.gpus if machine.gpus_work else 0
        return {
            "metadata": {
                "name": machine.name,
                "annotations": dict(annotations),
                "resourceVersion": f"{owners} {annotations}",
                "managedFields": [{"manager": owner, "fieldsV1": field} for owner in owners],
            },
            "spec": {"unschedulable": True} if owners else {},
            "status": {
                "conditions": [{"type": "Ready", "status": str(machine.is_reachable)}],
                "nodeInfo": {"bootID": machine.boot_id},
                "allocatable": {"nvidia.com/gpu": str(gpus)},
            },
        }
