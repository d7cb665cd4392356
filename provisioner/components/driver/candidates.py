"""The drivers that one origin has for one node, and why there may be none."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property

from provisioner.components.facts import Facts
from provisioner.components.imex import names as imex_names
from provisioner.components.node import Node
from provisioner.components.packages.families import family
from provisioner.components.packages.families.base import Choice, Family, Target
from provisioner.components.secure_boot import trust
from provisioner.model.finding import Refusal
from provisioner.packaging import catalog, package_names
from provisioner.packaging.catalog import Flavor, Origin
from provisioner.packaging.offers import Offer, Offers
from provisioner.packaging.recipes import Recipe
from provisioner.packaging.versions import branch, numbers, satisfies, upstream

_PLACES = {"distro": "the distribution's archive", "nvidia": "NVIDIA's repository"}


class DriverUnusable(Refusal):
    """The origin has the driver, but no module or no Fabric Manager for it."""


def distro_kmod_packages(facts: Facts) -> list[str]:
    """The installed packages of a module that the distribution builds, such as AlmaLinux's.

    Any module that we could install would lie beside it.
    """
    names = facts.distribution.own_module_packages
    return [name for name in names if name in facts.packages.installed]


@dataclass(frozen=True)
class DriverCandidates:
    node: Node
    facts: Facts
    offers: Offers
    origin: Origin
    flavors: tuple[Flavor, ...]
    with_fabric: bool
    with_imex: bool = False  # it is to be added. One that is installed is a companion

    @cached_property
    def family(self) -> Family:
        return family(self.node, self.facts)

    @cached_property
    def installed(self) -> dict[str, str]:
        packages = self.facts.packages
        if packages.from_first_release:
            return dict(packages.installed)
        return package_names.without_transitional(packages.installed)

    @property
    def extras(self) -> tuple[str, ...]:
        """What Fabric Manager needs that has version numbers of its own."""
        return catalog.NVLINK5 if self.with_fabric and self.facts.gpus.nvlink5 else ()

    @cached_property
    def recipes(self) -> list[tuple[Recipe, Flavor]]:
        """The ways to name the wanted driver. The series that is installed comes first."""
        number = branch(self.node.driver.version)
        found = [
            (recipe, flavor)
            for flavor in self.flavors
            for recipe in self.facts.distribution.recipes(self.origin, number, flavor)
        ]
        if not self.facts.packages.from_first_release and self._has_desktop_series():
            found.sort(key=lambda pair: pair[0].is_server_series)
        found.sort(key=lambda pair: pair[0].libraries not in self.installed)
        if self.with_imex:
            found = [
                (replace(recipe, required=(*recipe.required, name)), flavor)
                for recipe, flavor in found
                if (name := imex_names.package(recipe, number))
            ]
        if not self.with_fabric:
            return found
        extended = [(self._add_fabric(recipe), flavor) for recipe, flavor in found]
        return [(recipe, flavor) for recipe, flavor in extended if recipe]

    def _has_desktop_series(self) -> bool:
        libraries = [n for n in self.installed if package_names.purpose(n) == "libnvidia-compute"]
        # NVIDIA's repository uses the desktop series' names too.
        from_ubuntu = next(iter(self.family.driver_repositories())) == "distro"
        return from_ubuntu and any(not name.endswith("-server") for name in libraries)

    def _add_fabric(self, recipe: Recipe) -> Recipe | None:
        """The recipe with Fabric Manager required too, or None if no repository has it."""
        number = branch(self.node.driver.version)
        name = recipe.fabric_manager
        if not name or (self.extras and "nvlsm" not in {*self.offers, *self.installed}):
            return None
        libraries = ["libnvidia-nscq", "libnvsdm"] if self.extras else ["libnvidia-nscq"]
        optional = [f"{stem}{tail}" for stem in libraries for tail in ("", f"-{number}")]
        return replace(
            recipe, required=(*recipe.required, name), optional=(*recipe.optional, *optional)
        )

    def as_installed(self) -> Choice | None:
        """The driver stays as it is, whatever has become of its modules in the archive."""
        module = self.facts.boot.module
        if not module:
            return None
        target = Target(self.facts.boot.next)
        for recipe, flavor in self.recipes:
            is_installed = module.flavor == flavor and recipe.libraries in self.installed
            if is_installed and module.version in self.versions(recipe):
                return Choice(recipe, module.version, flavor, target, (), prebuilt=not module.dkms)
        return None

    def versions_like_installed(self) -> list[str]:
        """The complete versions of the installed series, the newest first."""
        found = {v for recipe, _ in self._installed_recipes() for v in self.versions(recipe)}
        return sorted(found, key=numbers, reverse=True)

    def like_installed(self, version: str, target: Target) -> Choice | None:
        """This version for this kernel, in the series and with the kind of module that it has."""
        if distro_kmod_packages(self.facts):
            return None
        module = self.facts.boot.module
        prebuilt = not (module and module.dkms)
        find = self._prebuilt if prebuilt else self._dkms
        for recipe, flavor in self._installed_recipes():
            modules = find(recipe, version, target.release)
            if modules and version in self.versions(recipe):
                return Choice(recipe, version, flavor, target, modules, prebuilt)
        return None

    def _installed_recipes(self) -> list[tuple[Recipe, Flavor]]:
        return [pair for pair in self.recipes if pair[0].libraries in self.installed]

    def all_offered(self, name: str) -> list[Offer]:
        return [offer for offer in self.offers.get(name, []) if offer.origin == self.origin]

    def offered(self, name: str) -> list[Offer]:
        """This origin's versions of a package, newest first, without transitional ones."""
        return [o for o in self.all_offered(name) if not package_names.leads_to(name, o.depends)]

    def has(self, name: str, version: str) -> bool:
        """An installed package counts: an archive drops a version once it is superseded."""
        offered = [offer.version for offer in self.offered(name)]
        return version in map(upstream, [*offered, self.installed.get(name, "")])

    def retired_for(self, recipe: Recipe) -> int | None:
        """The branch that has taken over, if the newest library package only leads there."""
        newest = next(iter(self.all_offered(recipe.libraries)), None)
        return package_names.leads_to(newest.name, newest.depends) if newest else None

    def versions(self, recipe: Recipe) -> list[str]:
        """Complete versions that the inventory accepts: the installed one, then newest first."""
        wanted, current = self.node.driver.version, self.facts.driver.library
        found = {upstream(offer.version) for offer in self.offered(recipe.libraries)}
        # What is left of a retired branch is a frozen build, which has to be asked for in full.
        if (
            self.retired_for(recipe)
            and "." not in wanted
            and not self.facts.packages.from_first_release
        ):
            found = set()
        if current:
            found.add(current)
        complete = [
            version
            for version in found
            if satisfies(version, wanted)
            and all(self.has(name, version) for name in recipe.required)
        ]
        return sorted(complete, key=lambda v: (v == current, numbers(v)), reverse=True)

    def choices(self) -> Iterator[Choice]:
        """Everything that would work, best first."""
        if distro_kmod_packages(self.facts):
            return
        targets = self.family.targets(self.offers)
        if self.upgrades_everything():
            targets = targets[-1:]
        for recipe, flavor in self.recipes:
            for prebuilt in self._module_kinds():
                find = self._prebuilt if prebuilt else self._dkms
                for version in self.versions(recipe):
                    for target in targets:
                        if modules := find(recipe, version, target.release):
                            yield Choice(recipe, version, flavor, target, modules, prebuilt)

    def _module_kinds(self) -> list[bool]:
        """True for prebuilt modules and False for DKMS, the preferred kind first."""
        node, facts = self.node, self.facts
        if node.driver.modules != "auto":
            return [node.driver.modules == "prebuilt"]
        has_dkms = any(map(catalog.is_dkms, self.installed))
        if has_dkms and not trust.refuses_dkms(node, facts):
            return [False, True]
        # A distribution's kernels trust its own modules.
        if self.origin == "nvidia" and trust.refuses_prebuilt(node, facts):
            return [False, True]
        return [True, False]

    def upgrades_everything(self) -> bool:
        current = self.facts.driver.library
        in_place = current and satisfies(current, self.node.driver.version)
        return self.node.kernel.upgrade == "full" and not in_place

    def _prebuilt(self, recipe: Recipe, version: str, release: str) -> tuple[str, ...]:
        if not recipe.prebuilt:
            return ()
        own = {name: self.all_offered(name) for name in self.offers if recipe.prebuilt in name}
        return self.family.prebuilt(own, recipe.prebuilt, version, release)

    def _dkms(self, recipe: Recipe, version: str, release: str) -> tuple[str, ...]:
        present = release in self.facts.boot.headers
        headers = () if present else self.family.published_headers(self.offers, release)
        if not (present or headers) or not self.has(recipe.dkms, version):
            return ()
        return recipe.dkms, *headers, *self.family.build_tools(self.offers, release)

    def drivers(self) -> list[str]:
        """Every version on offer, of any branch."""
        names = filter(catalog.LIBRARIES.fullmatch, self.offers)
        return sorted({upstream(o.version) for n in names for o in self.offered(n)}, key=numbers)

    def refusal(self, trouble: str, hidden_by: str) -> Refusal:
        """Why there is no choice. `hidden_by` quotes the node's settings that are the cause."""
        if self.with_imex and (alone := next(replace(self, with_imex=False).choices(), None)):
            summary = (
                f"{_PLACES[self.origin]} has driver {alone.version}, but no IMEX for it, so "
                f"neither is touched\n{hidden_by}"
            )
            return DriverUnusable("imex.unavailable", summary.strip(), "none", alone.version)
        if alone := next(replace(self, with_fabric=False).choices(), None):
            return self._no_fabric(alone, hidden_by)
        complete = [(r, version) for r, _ in self.recipes for version in self.versions(r)]
        prebuilt_only = self.origin == "distro" and not self.facts.distribution.own_driver_has_dkms
        if any(prebuilt_only or self.has(recipe.dkms, version) for recipe, version in complete):
            return self._no_module(hidden_by)
        wanted, place = self.node.driver.version, _PLACES[self.origin]
        for recipe, _ in self.recipes:
            successor = self.retired_for(recipe)
            if successor and not hidden_by:
                summary = (
                    f"branch {branch(wanted)} is retired in {place}, and would install {successor}"
                )
                if frozen := self.offered(recipe.libraries):
                    last = upstream(frozen[0].version)
                    summary += f". Its build {last} gets no fixes: name it in full to have it"
                return Refusal("driver.other_branch", summary, str(successor), wanted)
        listed = ", ".join(self.drivers()[-12:]) or "no driver"
        flavors = " or ".join(self.flavors)
        summary = f"{place} has no driver {wanted} with {flavors} modules; it has {listed}"
        if hidden_by:
            summary = f"{place} has driver {wanted}, but {hidden_by}"
        return Refusal("driver.unavailable", f"{summary}\n{trouble}".strip(), listed, wanted)

    def _no_fabric(self, choice: Choice, hidden_by: str) -> Refusal:
        names = filter(catalog.FABRIC_MANAGER.fullmatch, self.offers)
        found = {upstream(offer.version) for name in names for offer in self.offered(name)}
        listed = ", ".join(sorted(found, key=numbers)[-12:]) or "none"
        lack = "nvlsm" if choice.version in found and self.extras else "Fabric Manager"
        summary = (
            f"{_PLACES[self.origin]} has driver {choice.version}, but no {lack} for it, so "
            f"neither is touched. Its versions of Fabric Manager: {listed}\n{hidden_by}"
        )
        return DriverUnusable("fabric_manager.unavailable", summary.strip(), listed, choice.version)

    def _no_module(self, hidden_by: str) -> Refusal:
        driver, release = self.node.driver, self.facts.boot.next
        what = {
            "auto": "headers or prebuilt modules",
            "dkms": "headers",
            "prebuilt": "prebuilt modules",
        }[driver.modules]
        if hidden_by:
            advice = hidden_by
        elif self.node.kernel.upgrade == "never":
            advice = "set kernel.upgrade: if-needed, or install a kernel that has them"
        elif not self.facts.boot.takes_newest:
            advice = "the boot loader is fixed to that kernel, so choose another there"
        else:
            advice = "install a kernel that has them"
        if others := catalog.kernels_with_headers(self.offers):
            advice += f". These have headers: {', '.join(others)}"
        summary = (
            f"{_PLACES[self.origin]} has driver {driver.version}, but no {what} for kernel "
            f"{release}: {advice}"
        )
        return DriverUnusable("kernel.unsupported", summary, release, f"a kernel with {what}")
