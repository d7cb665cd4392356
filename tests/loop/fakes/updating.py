"""A machine that has packages, and takes what a transaction names from a shared archive."""

import copy

from provisioner.components.host import probe as host_probe
from provisioner.components.updates.actions import record
from provisioner.packaging import catalog
from provisioner.remote.shell import UNTOUCHED, Failure
from tests.loop.fakes.machine import Machine
from tests.unit.updating import Updatable
from tests.unit.world import DRIVER


class UpdatingMachine(Machine):
    def __init__(self, name, clock, archive):
        super().__init__(name, clock)
        self.world = Updatable()
        self.world.offered = archive.offered
        self.world.installed["openssl"] = "3.0-1"
        self.asks_for_reboot = False  # /run/reboot-required exists
        self.after_transaction = lambda: None
        self._solved = ()

    @property
    def kernel(self):
        return self.world.raw["kernel"]["running"]

    def answer(self, question):
        answer = self.world._answer(**question)
        self._solved = answer.get("operations", self._solved)
        return answer

    def take_effect(self, step):
        world = self.world
        match step:
            case "download":
                self._require_offered(self._solved)
            case "transact":
                self._require_offered(self.fix.operations)
                if self.fix.update_note:
                    self.run(record.begin, update=self.fix.variables()["update_note"])
                self._install(dict(each.split("=") for each in self.fix.operations))
                self.run(record.finish, modules_of=self._modules_of)
            case "close_update":
                self.run(record.close, modules_of=self._modules_of)
            case "set_holds":
                world.held = (world.held | {*self.fix.hold}) - {*self.fix.release}
            case "reboot":
                self._reboot()
                self.asks_for_reboot = False
                world.raw["kernel"]["running"] = world.raw["kernel"]["images"][-1]

    def _modules_of(self, release):
        return {
            each["name"] for each in self.world.raw["packages"]["modules"][release]["third_party"]
        }

    def _require_offered(self, operations):
        offered = {f"{name}={version}" for name, version, _, _ in self.world.offered}
        if not offered.issuperset(operations):
            raise Failure("E: Version was not found", UNTOUCHED)

    def _install(self, packages):
        self.world.installed |= packages
        self.world.held |= {*self.fix.hold}
        for release in filter(None, map(catalog.kernel_release, packages)):
            self.world.add_kernel(release, DRIVER)
        self.after_transaction()

    def probe(self):
        world = self.world
        reply = copy.deepcopy(world.raw)
        reply["host"]["boot_id"] = self.boot_id
        reply["state"] = self.run(host_probe.state) | {"holds": sorted(world.held)}
        listing = "\n".join(
            f"{'ih'[name in world.held]}i |{name}|all|{version}"
            for name, version in world.installed.items()
        )
        reply["packages"].update(listing=listing, fingerprint=listing)
        reply["updates"] = {
            "record": self.journal.get("update"),
            "reboot_required": self.asks_for_reboot,
            "versions": dict(world.installed),
        }
        return reply
