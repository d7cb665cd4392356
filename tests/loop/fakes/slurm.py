"""A Slurm cluster behind the text of `scontrol` and `squeue`.

It follows Slurm's node_mgr.c, ping_nodes.c, node_info.c and update_node.c. Nothing runs by itself:
each use first works out what has happened since the last, by the clock and the machines' boots.
"""

import itertools
import os
import threading
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta, timezone

from provisioner.remote.shell import Output

SLURMD_TIMEOUT = 300
_PING_SECONDS = 2  # from a resume until the node has registered again
_LOCAL_ZONE = timezone(timedelta(hours=-8))
_FLAG_ORDER = (
    "COMPLETING", "DRAIN", "INVALID_REG", "FAIL", "POWER_DOWN", "POWERED_DOWN", "REBOOT_REQUESTED",
    "REBOOT_ISSUED", "NOT_RESPONDING", "POWERING_UP",
)  # fmt: skip
_NO_CONTROLLER = "Unable to contact slurm controller (connect failure)"


@dataclass
class Job:
    id: int
    nodes: tuple[str, ...]  # by their names in Slurm
    ends: float
    limit: float | None  # when its time limit is over
    epilog: float
    state: str = "RUNNING"  # or SUSPENDED, COMPLETING, COMPLETED, NODE_FAIL, REQUEUED

    @property
    def is_present(self):
        return self.state in ("RUNNING", "SUSPENDED", "COMPLETING")


@dataclass
class SlurmNode:
    """slurmctld's record, and below it what a test may say of the node's slurmd."""

    machine: object
    gpus: int
    boot_id: str  # of its last registration
    boot_time: float | None
    slurmd_started: float | None
    last_response: float
    base: str = "IDLE"  # jobs make it ALLOCATED
    flags: set[str] = field(default_factory=set)
    reason: str | None = None
    reason_by: str = "root"
    reason_time: float = 0
    resume_after: float | None = None
    comment: str | None = None
    registers_at: float | None = None  # slurmctld has asked it to
    is_slurmd_running: bool = True
    slurmd_delay: float = 5  # from a boot until slurmd starts
    gpus_found: int | None = None  # by slurmd, if they are not those that are configured


class FakeSlurm:
    def __init__(
        self, machines, clock, history, release="24.11", return_to_service=0, accounting=False
    ):
        """`machines` are by their names in Slurm."""
        self.release, self.return_to_service = release, return_to_service
        self.has_accounting = accounting
        self.is_up = True
        self.is_permitted = True
        self.jobs = []
        self.commands = []  # each without its `env`
        self.clock, self._history = clock, history
        self._ids = itertools.count(101)
        self._lock = threading.RLock()
        self.nodes = {}
        for name, machine in machines.items():
            machine.slurm = self
            booted = self._now - 86400
            self.nodes[name] = SlurmNode(
                machine, machine.gpus, machine.boot_id, booted, booted + 5, self._now
            )

    # For tests.

    def submit(self, *nodes, seconds, limit=None, epilog=0):
        """Starts a job. It gives None if one of the nodes takes no job now."""
        with self._lock:
            if not all(self.takes_jobs(name) for name in nodes):
                return None
            for name in nodes:
                self.nodes[name].reason = None  # make_node_alloc
            over = self._now + limit if limit else None
            self.jobs.append(Job(next(self._ids), nodes, self._now + seconds, over, epilog))
            return self.jobs[-1]

    def takes_jobs(self, name):
        return self.state(name) in ("IDLE", "ALLOCATED")

    def state(self, name):
        with self._lock:
            self.catch_up()
            return self._state(name)

    def update(self, name, state, reason=None):
        """`scontrol update`, by an administrator."""
        with self._lock:
            self.catch_up()
            error = self._update(name, state, reason, "alice")
        assert not error, error

    def restart_slurmd(self, name):
        with self._lock:
            node = self.nodes[name]
            node.is_slurmd_running, node.slurmd_started = True, self._now
            self._register(name)

    @property
    def lost_jobs(self):
        with self._lock:
            self.catch_up()
            return [job.id for job in self.jobs if job.state in ("NODE_FAIL", "REQUEUED")]

    # The commands.

    def run(self, argv):
        variables, (program, *arguments) = _without_env(argv)
        program = os.path.basename(program)
        if arguments[0] == "update":
            given = dict(each.split("=", 1) for each in arguments[1:])
            if given["NodeName"] in self.nodes:
                machine = self.nodes[given["NodeName"]].machine
                self._history.record(machine.name, f"slurm {given['State'].lower()}")
        with self._lock:
            self.commands.append([program, *arguments])
            self.catch_up()
            zone = UTC if variables.get("TZ", "").startswith("UTC") else _LOCAL_ZONE
            if program == "squeue":
                return self._squeue(arguments, zone)
            assert program == "scontrol", program
            if arguments[0] == "update":
                return self._scontrol_update(given)
            return self._scontrol_show(arguments, zone)

    def _scontrol_update(self, given):
        reason = given.get("Reason", "").removeprefix('"').removesuffix('"')
        if given["State"] in ("DRAIN", "DOWN", "FAIL") and not reason:
            return Output(1, "", "You must specify a reason when DOWNING or DRAINING a node.\n")
        if not self.is_up:
            error = _NO_CONTROLLER
        elif not self.is_permitted:
            error = "Invalid user id"
        elif given["NodeName"] not in self.nodes:
            error = "Invalid node name specified"
        else:
            error = self._update(given["NodeName"], given["State"], reason, "root")
        return Output(1, "", f"slurm_update error: {error}\n") if error else Output(0, "", "")

    def _scontrol_show(self, arguments, zone):
        show, what, *wanted = [each for each in arguments if not each.startswith("--")]
        assert show == "show" and what in ("node", "nodes"), arguments
        if not self.is_up:
            return Output(1, "", f"slurm_load_node error: {_NO_CONTROLLER}\n")
        visible = [
            name
            for name, node in self.nodes.items()
            if node.base != "FUTURE" or "--future" in arguments
        ]
        if wanted and wanted[0] not in visible:
            return Output(1, f"Node {wanted[0]} not found\n", "")
        text = "".join(self._record(name, zone) for name in wanted or visible)
        return Output(0, text or "No nodes in the system\n", "")

    def _record(self, name, zone):
        node = self.nodes[name]
        last_busy = "LastBusyTime=Unknown"
        if self.release >= "23.02":
            last_busy += f" ResumeAfterTime={_time(node.resume_after, zone)}"
        gpus = node.gpus_found if "INVALID_REG" in node.flags else node.gpus
        lines = [
            f"NodeName={name} Arch=x86_64 CoresPerSocket=1 ",
            "AvailableFeatures=(null)",
            f"Gres=gpu:a100:{gpus}(S:0-1)" if gpus else "Gres=(null)",
            f"State={self._state(name)} ThreadsPerCore=1 TmpDisk=0 Weight=1 Owner=N/A",
            "Partitions=gpu ",
            f"BootTime={_time(node.boot_time, zone)} "
            f"SlurmdStartTime={_time(node.slurmd_started, zone)}",
            last_busy,
            "AllocTRES=",
        ]
        if node.reason:
            first, *rest = filter(None, node.reason.split("\n"))
            lines.append(f"Reason={first} [{node.reason_by}@{_time(node.reason_time, zone)}]")
            lines += [" " * 7 + line for line in rest]
        if node.comment:
            lines.append(f"Comment={node.comment}")
        return "\n   ".join(lines) + "\n\n"

    def _squeue(self, arguments, zone):
        if not self.is_up:
            return Output(1, "", f"slurm_load_jobs error: {_NO_CONTROLLER}\n")
        assert "--noheader" in arguments
        (template,) = [each.partition("=")[2] for each in arguments if each.startswith("--format=")]
        text = ""
        for job in self.jobs:
            if job.is_present:
                end = _time(job.limit, zone) if job.limit else "NONE"
                end = _time(job.ends, zone) if job.state == "COMPLETING" else end
                line = template.replace("%i", str(job.id)).replace("%T", job.state)
                text += line.replace("%e", end).replace("%N", ",".join(job.nodes)) + "\n"
        return Output(0, text, "")

    # slurmctld.

    @property
    def _now(self):
        return self.clock.now().timestamp()

    def _jobs_on(self, name):
        return [job for job in self.jobs if job.is_present and name in job.nodes]

    def _state(self, name):
        node = self.nodes[name]
        states = {job.state for job in self._jobs_on(name)}
        base = "ALLOCATED" if node.base == "IDLE" and "RUNNING" in states else node.base
        flags = node.flags | (states & {"COMPLETING"})
        return "+".join([base, *(flag for flag in _FLAG_ORDER if flag in flags)])

    def _update(self, name, state, reason, user):
        """update_node. The reason is set even if the change of state is then refused."""
        node = self.nodes[name]
        if reason:
            self._set_reason(node, reason, user)
        node.resume_after = None
        if state in ("RESUME", "UNDRAIN"):
            is_out = node.base in ("DOWN", "FUTURE") or node.flags & {
                "DRAIN",
                "FAIL",
                "REBOOT_REQUESTED",
            }
            if "INVALID_REG" in node.flags or (state == "RESUME" and not is_out):
                return "Invalid node state specified"
            node.flags.discard("DRAIN")
            if state == "RESUME":
                node.base = "IDLE"
                node.flags -= {"FAIL", "REBOOT_REQUESTED", "REBOOT_ISSUED"}
            node.flags.add("NOT_RESPONDING")
            node.boot_time, node.last_response = None, self._now
            node.registers_at = self._now + _PING_SECONDS
            self._forget_reason_if_up(node)
        elif state == "DOWN":
            self._make_down(name)
        else:
            assert state in ("DRAIN", "FAIL"), state
            if node.flags & {"POWERING_UP", "POWERED_DOWN"}:
                for job in self._jobs_on(name):
                    job.state = "REQUEUED"
            node.flags = node.flags - {"DRAIN", "FAIL"} | {state}
        return None

    def drain_by_itself(self, name, reason):
        """_drain_node, as for a failed epilog."""
        node = self.nodes[name]
        if "DRAIN" not in node.flags:
            node.flags.add("DRAIN")
            if not node.reason or node.reason.startswith("Not responding"):
                self._set_reason(node, reason)

    def _set_reason(self, node, reason, user="slurm"):
        node.reason, node.reason_by, node.reason_time = reason, user, self._now

    def _forget_reason_if_up(self, node):
        """Newer releases clear a reason only in passing, when they tell the accounting."""
        is_up = node.base != "DOWN" and not node.flags & {"DRAIN", "FAIL"}
        if is_up and (self.has_accounting or self.release < "23.11"):
            node.reason = None

    def _make_down(self, name):
        self.nodes[name].base = "DOWN"
        for job in self._jobs_on(name):
            job.state = "NODE_FAIL"

    def catch_up(self):
        with self._lock:
            for job in self.jobs:
                self._advance(job)
            if self.is_up:
                for name in self.nodes:
                    self._ping(name)

    def _advance(self, job):
        for name in job.nodes:
            machine = self.nodes[name].machine
            booted = machine.booted - machine.clock_error
            is_cut_short = job.state == "SUSPENDED" or booted < job.ends + job.epilog
            if job.is_present and machine.boot_id != self.nodes[name].boot_id and is_cut_short:
                job.state = "NODE_FAIL"
        if job.state == "RUNNING" and self._now >= job.ends:
            job.state = "COMPLETING"
        if job.state == "COMPLETING" and self._now >= job.ends + job.epilog:
            job.state = "COMPLETED"

    def _ping(self, name):
        node = self.nodes[name]
        machine = node.machine
        if node.base == "FUTURE" or "POWERED_DOWN" in node.flags:
            return
        answers = machine.is_reachable and node.is_slurmd_running
        if machine.boot_id != node.boot_id:
            starts = machine.booted - machine.clock_error + node.slurmd_delay
            if answers and self._now >= starts:
                self._note_silence(name, until=starts)
                node.slurmd_started = starts + machine.clock_error
                self._register(name)
                return
            answers = False
        if not answers:
            self._note_silence(name, until=self._now)
        elif node.registers_at is None:
            node.last_response = self._now
        elif self._now >= node.registers_at:
            self._register(name)

    def _note_silence(self, name, until):
        node = self.nodes[name]
        silence = until - node.last_response
        if silence >= SLURMD_TIMEOUT / 3:
            node.flags.add("NOT_RESPONDING")
        if silence < SLURMD_TIMEOUT or node.base == "DOWN" or "INVALID_REG" in node.flags:
            return
        if not node.reason:
            self._set_reason(node, "Not responding")
        elif self.release >= "23.02" and " : Not responding" not in node.reason:
            self._set_reason(node, f"{node.reason} : Not responding")
        self._make_down(name)

    def _register(self, name):
        """validate_node_specs."""
        node = self.nodes[name]
        machine = node.machine
        has_rebooted = machine.boot_id != node.boot_id
        node.boot_id, node.registers_at, node.last_response = machine.boot_id, None, self._now
        node.boot_time = machine.booted - machine.clock_error if machine.booted else 86400
        node.flags -= {"NOT_RESPONDING", "INVALID_REG"}
        found = node.gpus if node.gpus_found is None else node.gpus_found
        was_only_silent = node.reason == "Not responding" and not has_rebooted
        may_return = self.return_to_service == 2 or (self.return_to_service and was_only_silent)
        if found < node.gpus:
            self._reject(
                name, f"gres/gpu count reported lower than configured ({found} < {node.gpus})"
            )
        elif node.base == "UNKNOWN" or (node.base == "DOWN" and may_return):
            node.base = "IDLE"
            self._forget_reason_if_up(node)
        elif has_rebooted and self.return_to_service != 2:
            if self.release >= "23.11" and "DRAIN" in node.flags:
                return
            if node.reason in (None, "Not responding"):
                self._set_reason(node, "Node unexpectedly rebooted")
            self._make_down(name)

    def _reject(self, name, reason):
        node = self.nodes[name]
        node.flags.add("INVALID_REG")
        if node.base != "DOWN" and not node.flags & {"DRAIN", "FAIL"}:
            self.drain_by_itself(name, reason)
        elif self.release >= "23.02":
            self._set_reason(node, reason)


def _without_env(argv):
    """The variables that `env` sets, and the command that it runs."""
    variables, words = {}, list(argv)
    if words[0] == "env":
        del words[0]
        while words[0] == "-u":
            del words[:2]
        while "=" in words[0]:
            name, _, variables[name] = words.pop(0).partition("=")
    return variables, words


def _time(moment, zone):
    return datetime.fromtimestamp(moment, zone).strftime("%Y-%m-%dT%H:%M:%S") if moment else "None"
