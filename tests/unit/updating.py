"""A converged Ubuntu node, and an archive in which newer things come out."""

import re

from provisioner.components.updates.wanted import Updates
from tests.unit.world import DRIVER, KERNEL, World, ubuntu_driver

MODULES = "linux-modules-nvidia-580-server-open-"
META = "linux-image-generic"


def release(abi):
    return f"6.8.0-{abi}-generic"


class Updatable(World):
    def __init__(self):
        super().__init__()
        self.converged().offer(ubuntu_driver(DRIVER)).publish_kernel(90)
        self.installed[META] = "6.8.0-90.1"

    def publish_kernel(self, abi, driver=DRIVER):
        """As in Ubuntu's archive, the metapackage's earlier version goes, and its kernel stays."""
        self.withdraw(META)
        self.offer({META: f"6.8.0-{abi}.1"}, f"linux-image-{release(abi)}")
        self.offer(
            {f"linux-{kind}-{release(abi)}": f"6.8.0-{abi}.1" for kind in ("image", "headers")}
        )
        return self.offer_prebuilt(release(abi), driver) if driver else self

    def publish_driver(self, version, *abis):
        self.offer(ubuntu_driver(version))
        for abi in abis:
            self.withdraw(MODULES + release(abi))
            common = f"nvidia-kernel-common (>= {version})"
            self.offer({MODULES + release(abi): f"6.8.0-{abi}.1+{version}"}, common)
        return self

    def withdraw(self, name, version=None):
        self.offered[:] = [r for r in self.offered if r[0] != name or version not in (None, r[1])]

    def with_dkms(self):
        del self.installed[MODULES + KERNEL]
        self.installed |= ubuntu_driver(DRIVER)
        self.raw["kernel"]["images"] = []
        self.add_kernel(KERNEL, DRIVER, headers=True, dkms=True)
        self.held = set(self.installed)
        self.raw["state"]["holds"] = sorted(self.held)
        return self

    def update(self, kinds, versions=None, **settings):
        updates = Updates(**dict.fromkeys(kinds.split(","), True), versions=versions)
        return self.plan(updates=updates, **settings)

    def _answer(self, kind, **fields):
        newest = {name: version for name, version, _, _ in self.offered}
        if kind == "upgrades":
            held = {*fields["keep"], *self.held} - {*fields["release"]}
            upgrades = {
                name: [old, newest[name]]
                for name, old in self.installed.items()
                if newest.get(name, old) > old and name not in held
            }
            return {"upgrades": upgrades, "trouble": self.trouble}
        answer = super()._answer(kind, **fields)
        if kind != "solve":
            return answer
        depends = {f"{name}={version}": needs for name, version, needs, _ in self.offered}
        for operation in list(answer["operations"]):
            name, _, version = operation.partition("=")
            if version and operation not in depends and self.installed.get(name) != version:
                return {"failed": True, "msg": f"E: Version '{version}' for '{name}' was not found"}
            for needed in re.findall(r"^(?:linux-image|lib)\S+$", depends.get(operation, "")):
                answer["operations"].append(f"{needed}={(newest | fields['prefer'])[needed]}")
        done = {f"{name}={version}" for name, version in self.installed.items()}
        return {"operations": sorted(set(answer["operations"]) - done)}
