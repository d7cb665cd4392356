"""A node in memory. Its probe is a real node's reply, edited to show the state that it is in.

Its lock and its journal are kept by the product's own node code, with the files held in a dict.
"""

import json
import re
import threading
from contextlib import contextmanager, nullcontext
from datetime import timedelta
from functools import cache
from pathlib import Path
from types import SimpleNamespace

from provisioner.components.diagnostics.actions.record import last_result
from provisioner.components.health.actions import record as health_record
from provisioner.components.health.probe import kernel_log
from provisioner.components.host import probe as host_probe
from provisioner.remote import circumstances, journal, lease
from provisioner.remote.shell import UNTOUCHED, Failure
from tests.loop.fakes.dcgm import Dcgm
from tests.loop.fakes.gpu_health import ADDRESSES, GpuHealth
from tests.loop.fakes.site import Site
from tests.unit.world import runtime_section

OLD, NEW = "580.178.04", "595.91.07"
_TESTS = Path(__file__).parents[2]
_HEALTHY = _TESTS / "cases/healthy.json"
_UPGRADE_DUE = _TESTS / "compatibility/d3f59af/nodes/ubuntu-branch-upgrade-due/gpu01.json"

# The node code keeps its state in modules, so one machine at a time runs it.
_node_code = threading.RLock()
_running = SimpleNamespace(machine=None)


class StepFailed(Exception):
    """A task of a role has failed."""

    kind = ""


@cache
def _healthy_reply(driver):
    text = _HEALTHY.read_text().replace(OLD, driver)
    return text.replace("-580-", f"-{driver.partition('.')[0]}-")


@cache
def _recorded_answer(key):
    """What real apt said of the upgrade from OLD to NEW."""
    answers = json.loads(_UPGRADE_DUE.read_text())["answers"].values()
    return next(answer for answer in answers if key in answer)


@cache
def _offers(drivers):
    """The recorded archive, cut down to these drivers, since planning takes longer with more."""

    def is_kept(text):
        is_for_kernel = "6.8.0-90" in text and "-open" in text
        return any(d in text or (is_for_kernel and f"-{d[:3]}-server" in text) for d in drivers)

    recorded = _recorded_answer("madison")
    lines = recorded["madison"].splitlines(keepends=True)
    records = re.split(r"(?m)^(?=Package: )", recorded["records"])
    return recorded | {
        "madison": "".join(line for line in lines if is_kept(line) and "-server" in line),
        "records": "".join(record for record in records if is_kept(record) and "-server" in record),
    }


class Machine:
    """It starts healthy, with four GPUs and the driver OLD. A test sets what should differ."""

    def __init__(self, name, clock):
        self.name, self.clock = name, clock
        self.installed = OLD
        self.loaded = OLD  # None if no driver is loaded
        self.gpus = 4
        self.silent_gpus = 0  # how many of the last of them are on the bus, and do not answer
        self.model = "0x20b5"
        self.has_holds = True
        self.has_persistence = True
        self.has_runtime = True
        self.jobs = []  # the names of processes that use its GPUs
        self.is_reachable = True
        self.is_installing = False  # detached package work is going on
        self.can_roll_back = True  # the archive still has OLD
        self.boot_id = f"{name}-boot"
        self.booted = 0
        self.reboots = 0
        self.reboot_seconds = 60
        self.after_boot = {}  # attributes that the next boot sets
        self.failing = set()  # steps that fail
        self.useless = set()  # steps that succeed and change nothing
        self.refusing = set()  # steps that fail before they have changed anything
        self.is_disk_full = False
        self.clock_error = 0  # the seconds by which its clock is ahead
        self.edits = 0  # how often someone has changed the files that a reboot depends on
        self.files = {}
        self.health = GpuHealth(self)
        self.dcgm = Dcgm(self)
        self.site = Site(self)
        self.slurm = None  # the FakeSlurm that its scontrol reaches
        self.fix = None  # of the step that is under way

    @property
    def journal(self):
        return json.loads(self.files.get("journal.json") or '{"entries": []}')

    @property
    def is_locked(self):
        return self.files.get("lock.json") is not None

    @property
    def gpus_work(self):
        return self.loaded == self.installed

    def run(self, function, **arguments):
        """Run a function of the product's node code here."""
        with _node_code:
            _running.machine = self
            return function(**arguments)

    def edit_journal(self, **fields):
        record = self.run(journal.load) | fields
        self.files["journal.json"] = json.dumps(record)

    def perform(self, step):
        if step in self.failing:
            raise StepFailed(f"{step} went wrong")
        if step in self.refusing:
            raise Failure(f"{step} was refused", UNTOUCHED)
        if step not in self.useless:
            self.take_effect(step)

    def take_effect(self, step):
        match step:
            case "set_holds":
                self.has_holds = True
            case "set_persistence":
                self.has_persistence = True
            case "transact":
                self.installed, self.has_holds = NEW, True
            case "reboot":
                self._reboot()
            case "reset_gpus":
                self.run(self._reset_gpus)
            case "run_role":
                self.site.run_role(self.fix)
            case "download":
                pass
            case _:
                raise NotImplementedError(f"a fake machine cannot {step}")

    def await_work(self):
        self.is_installing = False

    def now(self):
        return self.clock.now() + timedelta(seconds=self.clock_error)

    def _reset_gpus(self):
        """The real action also stops and starts daemons, which the lab tests."""
        faults = self.fix.variables()["faults"]
        stamps = [event["stamp"] for event in self.health.read_log()["events"]]
        with journal.editing() as edited:
            record = health_record.of(edited)
            health_record.add_repair(record, "reset", faults, self.boot_id, journal.now())
            error = self.health.reset(self.fix.gpus)
            if error:
                health_record.note_error(record, error)
            else:
                health_record.clear_log(record, self.fix.gpus, self.boot_id, stamps)

    def _reboot(self):
        self.clock.sleep(self.reboot_seconds)
        self.boot()

    def boot(self):
        self.reboots += 1
        self.boot_id = f"{self.name}-boot-{self.reboots}"
        self.booted = self.now().timestamp()
        self.loaded, self.jobs = self.installed, []
        self.health.boot()
        self.site.boot()
        vars(self).update(self.after_boot)

    def answer(self, question):
        if question["kind"] == "reach":
            return {}
        if question["kind"] != "offers":
            return _recorded_answer("operations")
        return _offers((OLD, NEW) if self.can_roll_back else (NEW,))

    def probe(self):
        reply = json.loads(_healthy_reply(self.installed))
        reply["host"]["boot_id"] = self.boot_id
        reply["state"] = self.run(host_probe.state) | {"holds": reply["state"]["holds"]}
        self._show_gpus(reply)
        self._show_driver(reply)
        self._show_health(reply["health"])
        last_diagnosis = last_result(self.journal)
        reply["diagnostics"] = {"has_dcgmi": self.dcgm.is_installed, "last": last_diagnosis}
        reply["site"] = self.site.section()
        packages = reply["packages"]
        packages["fingerprint"] = self.installed
        if not self.has_holds:
            packages["listing"] = packages["listing"].replace("hi |", "ii |")
        if not self.has_runtime:
            reply["runtime"] = runtime_section()
        return reply

    def _show_gpus(self, reply):
        devices = list(reply["pci"]["devices"].items())[: self.gpus]
        reply["pci"]["devices"] = {
            address: device | {"device": self.model} for address, device in devices
        }
        query = reply["smi"]["query"]
        query["out"] = "\n".join(query["out"].splitlines()[: 1 + self.gpus - self.silent_gpus])
        if not self.has_persistence:
            query["out"] = query["out"].replace("Enabled", "Disabled")
        reply["smi"]["holders"] |= {str(pid): job for pid, job in enumerate(self.jobs, 1000)}

    def _show_health(self, section):
        section["log"] = self.health.read_log()
        section["record"] = self.journal.get("health")
        smi = section["smi"]
        if self.loaded is None:
            smi.clear()
        elif not self.gpus_work:
            smi.update(gpus={}, error="Driver/library version mismatch")
        else:
            smi["gpus"] = {address: smi["gpus"][address] for address in ADDRESSES[: self.gpus]}
            self.health.show_flags(smi["gpus"])

    def _show_driver(self, reply):
        if self.loaded is None:
            reply["driver"]["loaded"] = None
            reply["smi"] = {"holders": {}}
        elif self.loaded != self.installed:
            driver = reply["driver"]
            driver["loaded"] = driver["loaded"].replace(self.installed, self.loaded)
            error = "Failed to initialize NVML: Driver/library version mismatch"
            reply["smi"]["query"] = {"rc": 18, "out": error, "err": ""}


@contextmanager
def node_code_in_memory(monkeypatch):
    """Point the node code's files, boot id and time at whichever machine is running it."""

    def load_document(name, shape):
        return json.loads(_running.machine.files.get(name) or "null")

    def save_document(name, document):
        if document and _running.machine.is_disk_full:
            raise Failure(f"the node's file system that holds {name} is full")
        _running.machine.files[name] = document and json.dumps(document)

    def now():
        return _running.machine.now()

    def uptime():
        return _running.machine.clock.monotonic()

    def boot_id():
        return _running.machine.boot_id

    def digest(with_boot):
        return boot_id() if with_boot else f"files after {_running.machine.edits} edits"

    def stat_of_systemd(path):
        return SimpleNamespace(st_mtime=_running.machine.booted)

    with monkeypatch.context() as patch:
        patch.setattr(journal, "exclusive", nullcontext)
        patch.setattr(journal, "load_document", load_document)
        patch.setattr(journal, "save_document", save_document)
        patch.setattr(journal, "now", lambda: now().strftime("%Y-%m-%dT%H:%M:%SZ"))
        patch.setattr(
            lease, "time", SimpleNamespace(time=lambda: now().timestamp(), monotonic=uptime)
        )
        patch.setattr(lease, "os", SimpleNamespace(stat=stat_of_systemd))
        patch.setattr(lease, "work_in_progress", lambda: _running.machine.is_installing)
        patch.setattr(lease, "_boot_id", boot_id)
        patch.setattr(circumstances, "boot_id", boot_id)
        patch.setattr(circumstances, "digest", digest)
        patch.setattr(kernel_log, "collect", lambda: _running.machine.health.read_log())
        yield
