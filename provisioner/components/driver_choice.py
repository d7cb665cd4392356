"""Choose a driver from what the repositories offer: source, version, modules and kernel."""

import re
from collections.abc import Iterator
from dataclasses import replace

from provisioner.catalog import packages as catalog
from provisioner.catalog.gpus import Flavor
from provisioner.catalog.packages import Origin, Recipe
from provisioner.catalog.versions import branch, numbers, satisfies, upstream
from provisioner.components import fabric, repositories, secure_boot
from provisioner.components.families import family
from provisioner.components.families.base import Choice, Target
from provisioner.components.finding import Refusal, Wish
from provisioner.facts.model import Facts
from provisioner.facts.packages import Offer, Offers
from provisioner.facts.questions import Request
from provisioner.inventory.model import Node

_LIBRARIES = r"libnvidia-(ml1|compute.*)|nvidia-driver-cuda"
_PLACES = {"distro": "the distribution's archive", "nvidia": "NVIDIA's repository"}


def choose(node: Node, facts: Facts, flavors: tuple[Flavor, ...], is_sound: bool = False) -> Wish:
    """`is_sound` says that the installed driver lacks nothing but its Fabric Manager."""
    ours, refusals = family(node, facts), []
    pattern = f"(?!linux-){catalog.NVIDIA.pattern}|{ours.kernel_pattern()}"
    for origin, names in ours.driver_repositories().items():
        if node.driver.source not in ("auto", origin):
            continue
        try:
            offers, sources, trouble = repositories.offers(node, facts, names, pattern)
        except Refusal as refusal:
            refusals.append(refusal.finding)
            break
        shelf = _Shelf(node, facts, offers, origin, flavors, fabric.is_ours(node, facts))
        if choice := (is_sound and shelf.as_installed()) or next(shelf.choices(), None):
            # EPEL is there only for DKMS.
            needed = tuple(s for s in sources if s.name != "epel" or not choice.prebuilt)
            request = ours.for_driver(shelf.request(choice), choice, offers)
            old = facts.driver.library
            on_offer = {
                upstream(o.version)
                for n in offers
                if re.fullmatch(_LIBRARIES, n)
                for o in offers[n]
                if not _successor(o)
            }
            is_asked = old and not satisfies(old, node.driver.version)
            strands = f"driver {old}" if is_asked and old not in on_offer else ""
            return Wish(request, needed, choice.version, choice.target.release, strands)
        alone = next(_Shelf(node, facts, offers, origin, flavors, False).choices(), None)
        refusals.append((shelf.no_fabric(alone) if alone else shelf.refusal(trouble)).finding)
        # An archive that is down for an hour must not move the node to another source for good.
        if trouble and not shelf.drivers():
            break
    if not refusals:
        summary = f"{facts.os} has no driver from driver.source: {node.driver.source}"
        raise Refusal("driver.unavailable", summary, "none", node.driver.version)
    telling = ("kernel.unsupported", "fabric_manager.unavailable")
    first = next((r for r in refusals if r.id in telling), refusals[0])
    raise Refusal(first.id, "\n".join(r.summary for r in refusals), first.observed, first.wanted)


class _Shelf:
    """What one origin has for one node."""

    def __init__(
        self,
        node: Node,
        facts: Facts,
        offers: Offers,
        origin: Origin,
        flavors: tuple[Flavor, ...],
        with_fabric: bool,
    ) -> None:
        self.node, self.facts, self.offers, self.origin = node, facts, offers, origin
        self.family = family(node, facts)
        self.installed, self.current = facts.packages.installed, facts.driver.library
        self.recipes = [
            (recipe, flavor)
            for flavor in flavors
            for recipe in catalog.recipes(facts.system, origin, branch(node.driver.version), flavor)
        ]
        self.recipes.sort(key=lambda pair: pair[0].required[0] not in self.installed)
        self.extras = catalog.NVLINK5 if with_fabric and facts.nvlink5 else ()
        if with_fabric:
            self.recipes = [(both, f) for r, f in self.recipes if (both := self.with_fabric(r))]

    def with_fabric(self, recipe: Recipe) -> Recipe | None:
        """A version then counts only if it can be had of both."""
        number = branch(self.node.driver.version)
        name = catalog.fabric_manager(self.facts.system, self.origin, number, recipe)
        if not name or (self.extras and "nvlsm" not in {*self.offers, *self.installed}):
            return None
        libraries = ["libnvidia-nscq", *["libnvsdm"] * bool(self.extras)]
        optional = [f"{stem}{tail}" for stem in libraries for tail in ("", f"-{number}")]
        return replace(
            recipe, required=(*recipe.required, name), optional=(*recipe.optional, *optional)
        )

    def as_installed(self) -> Choice | None:
        """The driver stays as it is, whatever has become of its modules in the archive."""
        module, here = self.facts.boot.module, Target(self.facts.boot.next)
        for recipe, flavor in self.recipes:
            fits = module and module.flavor == flavor and recipe.required[0] in self.installed
            if module and fits and module.version in self.versions(recipe):
                return Choice(recipe, module.version, flavor, here, (), not module.dkms)
        return None

    def offered(self, name: str) -> list[Offer]:
        return [offer for offer in self.offers.get(name, []) if offer.origin == self.origin]

    def has(self, name: str, version: str) -> bool:
        """An installed package counts: an archive drops a version once it is superseded."""
        candidates = [offer.version for offer in self.offered(name) if not _successor(offer)]
        return version in map(upstream, [*candidates, self.installed.get(name, "")])

    def versions(self, recipe: Recipe) -> list[str]:
        """Complete versions that the inventory accepts: the installed one, then newest first."""
        found = {upstream(offer.version) for offer in self.offered(recipe.required[0])}
        return sorted(
            (
                version
                for version in found | {self.current or "0"}
                if satisfies(version, self.node.driver.version)
                and all(self.has(name, version) for name in recipe.required)
            ),
            key=lambda version: (version == self.current, numbers(version)),
            reverse=True,
        )

    def choices(self) -> Iterator[Choice]:
        """Everything that would work, best first."""
        kinds = {"auto": [True, False], "prebuilt": [True], "dkms": [False]}[
            self.node.driver.modules
        ]
        has_dkms = any(map(catalog.is_dkms, self.installed))
        if secure_boot.refuses_prebuilt(self.node, self.facts) or (
            has_dkms and not secure_boot.refuses_dkms(self.node, self.facts)
        ):
            kinds = kinds[::-1]
        targets = self.family.targets(self.offers)
        if self.upgrades_everything():
            targets = targets[-1:]
        for recipe, flavor in self.recipes:
            for prebuilt in kinds:
                for version in self.versions(recipe):
                    for target in targets:
                        find = self.prebuilt if prebuilt else self.dkms
                        if modules := find(recipe, version, target.release):
                            yield Choice(recipe, version, flavor, target, modules, prebuilt)

    def upgrades_everything(self) -> bool:
        in_place = self.current and satisfies(self.current, self.node.driver.version)
        return self.node.kernel.upgrade == "full" and not in_place

    def prebuilt(self, recipe: Recipe, version: str, release: str) -> tuple[str, ...]:
        prefix = recipe.prebuilt
        return self.family.prebuilt(self.offers, prefix, version, release) if prefix else ()

    def dkms(self, recipe: Recipe, version: str, release: str) -> tuple[str, ...]:
        present = release in self.facts.boot.headers
        headers = () if present else self.family.published_headers(self.offers, release)
        if not (present or headers) or not self.has(recipe.dkms, version):
            return ()
        return recipe.dkms, *headers, *self.family.build_tools(self.offers, release)

    def request(self, choice: Choice) -> Request:
        prefer = self.preferences(choice.version)
        wanted = {*choice.recipe.required, *choice.modules, *choice.target.install}
        wanted |= {name for name in self.extras if name not in self.installed}
        series = str(branch(choice.version))
        wanted |= {
            n for n in choice.recipe.optional if satisfies(upstream(prefer.get(n, "")), series)
        }
        # Naming a package that is already right would upgrade it to a later revision.
        wanted -= {
            n for n, version in self.installed.items() if upstream(version) == choice.version
        }
        names = {item.split("=")[0] for item in (*wanted, *choice.modules)}
        remove = set()
        for name, version in self.installed.items():
            outdated = catalog.in_lockstep(name, version) and upstream(version) != choice.version
            if name in names:
                continue
            if self.displaces(choice, name) or (outdated and name not in prefer):
                remove.add(name)
            elif outdated:
                wanted.add(name)
        return Request(
            tuple(sorted(wanted)), tuple(sorted(remove)), prefer, self.upgrades_everything()
        )

    def displaces(self, choice: Choice, name: str) -> bool:
        """Whether an installed package would leave a second, different module or pin behind."""
        changes = choice.version != self.current
        is_prebuilt = bool(catalog.PREBUILT.fullmatch(name))
        if not (is_prebuilt or catalog.is_dkms(name)):
            return changes and bool(catalog.PINNING.fullmatch(name))
        other_kind = self.node.driver.modules != "auto" and is_prebuilt != choice.prebuilt
        return changes or other_kind or catalog.flavor_of(name) != choice.flavor

    def preferences(self, version: str) -> dict[str, str]:
        """The version of each NVIDIA package that goes with the driver, should apt want it."""
        # A full upgrade is no reason for another toolkit.
        prefer = {name: self.installed[name] for name in catalog.TOOLKIT if name in self.installed}
        for name in self.offers:
            if (
                name.startswith("linux-")
                or name in catalog.TOOLKIT
                or catalog.PREBUILT.fullmatch(name)
            ):
                continue
            offered = self.offered(name)
            exact = [offer for offer in offered if upstream(offer.version) == version]
            loose = [o for o in offered if not catalog.in_lockstep(name, o.version)]
            near = [offer for offer in loose if satisfies(offer.version, str(branch(version)))]
            if upstream(self.installed.get(name, "")) == version:
                prefer[name] = self.installed[name]
            elif exact or loose:
                prefer[name] = (exact or near or loose)[0].version
        return prefer

    def drivers(self) -> list[str]:
        """Every version on offer, of any branch."""
        names = [n for n in self.offers if re.fullmatch(_LIBRARIES, n)]
        offers = [offer for name in names for offer in self.offered(name) if not _successor(offer)]
        return sorted({upstream(offer.version) for offer in offers}, key=numbers)

    def no_fabric(self, choice: Choice) -> Refusal:
        names = [name for name in self.offers if catalog.FABRIC_MANAGER.fullmatch(name)]
        found = {upstream(offer.version) for name in names for offer in self.offered(name)}
        listed = ", ".join(sorted(found, key=numbers)[-12:]) or "none"
        lack = "nvlsm" if choice.version in found and self.extras else "Fabric Manager"
        summary = (
            f"{_PLACES[self.origin]} has driver {choice.version}, but no {lack} for it, so "
            f"neither is touched. Its versions of Fabric Manager: {listed}"
        )
        return Refusal("fabric_manager.unavailable", summary, listed, choice.version)

    def refusal(self, trouble: str) -> Refusal:
        """Why there is no choice."""
        wanted, place, release = (
            self.node.driver.version,
            _PLACES[self.origin],
            self.facts.boot.next,
        )
        if any(self.has(r.dkms, v) for r, _ in self.recipes for v in self.versions(r)):
            what = {"auto": "headers or prebuilt modules", "dkms": "headers"}.get(
                self.node.driver.modules, "prebuilt modules"
            )
            if self.node.kernel.upgrade == "never":
                advice = "set kernel.upgrade: if-needed, or install a kernel that has them"
            elif not self.facts.boot.takes_newest:
                advice = "the boot loader is fixed to that kernel, so choose another there"
            else:
                advice = "install a kernel that has them"
            if others := catalog.kernels_with_headers(self.offers):
                advice += f". These have headers: {', '.join(others)}"
            summary = f"{place} has driver {wanted}, but no {what} for kernel {release}: {advice}"
            return Refusal("kernel.unsupported", summary, release, f"a kernel with {what}")
        libraries = [o for recipe, _ in self.recipes for o in self.offered(recipe.required[0])]
        if successor := next(filter(None, map(_successor, libraries)), None):
            summary = (
                f"branch {branch(wanted)} is retired in {place}, and would install {successor}"
            )
            return Refusal("driver.other_branch", summary, successor, wanted)
        listed = ", ".join(self.drivers()[-12:]) or "no driver"
        flavors = " or ".join(dict.fromkeys(flavor for _, flavor in self.recipes))
        summary = f"{place} has no driver {wanted} with {flavors} modules; it has {listed}"
        return Refusal("driver.unavailable", f"{summary}\n{trouble}".strip(), listed, wanted)


def _successor(offer: Offer) -> str | None:
    """The branch that a transitional library package leads to."""
    found = re.search(r"libnvidia-compute-(\d+)", offer.depends)
    return found[1] if found and found[1] not in offer.name else None
