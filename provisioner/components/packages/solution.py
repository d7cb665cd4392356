"""A solved transaction: the node that it would leave, and how much it would disrupt."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property

from provisioner.components.driver_extras import packages as extras
from provisioner.components.facts import Facts
from provisioner.components.gpus.usage import workloads
from provisioner.model.finding import Disruption, PackageRequest
from provisioner.packaging import catalog, package_names
from provisioner.packaging.versions import kernel_order

_FABRIC = ("fabric", "nscq", "nvsdm", "nvlsm", "imex")


@dataclass(frozen=True)
class Solution:
    facts: Facts
    operations: tuple[str, ...]  # `name=version` and `name-`
    old_versions: Mapping[str, str] = field(default_factory=dict)  # asked only for an update

    @cached_property
    def added(self) -> dict[str, str]:
        return dict(operation.split("=", 1) for operation in self.operations if "=" in operation)

    @cached_property
    def removed(self) -> set[str]:
        return {operation[:-1] for operation in self.operations if "=" not in operation}

    @property
    def touched(self) -> set[str]:
        return {*self.added, *self.removed}

    @cached_property
    def after(self) -> Mapping[str, str]:
        both = {**self.facts.packages.installed, **self.added}
        return {name: version for name, version in both.items() if name not in self.removed}

    @cached_property
    def kernel(self) -> str:
        """The kernel that would boot next."""
        boot = self.facts.boot
        new = self.added.keys() - self.facts.packages.installed.keys()
        suffix = "+64k" if boot.next.endswith("+64k") else ""
        releases = [release + suffix for name in new if (release := catalog.kernel_release(name))]
        return max([boot.next, *releases], key=kernel_order) if boot.takes_newest else boot.next


def disruption(request: PackageRequest, solution: Solution) -> Disruption:
    facts = solution.facts
    installed, loaded = facts.packages.installed, facts.driver.loaded
    replaced = solution.touched & installed.keys()
    fabric = {name for name in replaced if any(word in name for word in _FABRIC)}
    kernels = {solution.kernel, request.kernel or solution.kernel}
    moves_kernel = not facts.packages.from_first_release and kernels != {facts.boot.next}
    if request.transaction.upgrade or moves_kernel:
        return Disruption.REBOOT
    if loaded:
        replaces_loaded_driver = any(
            catalog.in_lockstep(name, installed[name])
            or (catalog.PREBUILT.fullmatch(name) and name.endswith(facts.boot.running))
            for name in replaced - fabric - package_names.transitional(installed)
            if not (name in solution.removed and extras.is_extra(name))
        )
        if replaces_loaded_driver or (request.driver and request.driver != loaded.version):
            return Disruption.REBOOT
    if request.updates_system:
        return Disruption.RESTART
    # Packages' scripts reload systemd, which can cut running containers off from their GPUs.
    scripts = solution.touched | facts.packages.broken
    if workloads(facts) or any(map(catalog.WORKLOAD_SERVICES.fullmatch, scripts)):
        return Disruption.RESTART
    if loaded and replaced & {*catalog.TOOLKIT, *fabric}:
        return Disruption.RESTART
    return Disruption.SAFE
