"""Third parties' kernel modules, such as OFED's or Lustre's, follow the node to its next kernel."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field, replace

from provisioner.components.facts import Facts
from provisioner.components.node import Node
from provisioner.components.packages.facts import ThirdPartyModule
from provisioner.components.packages.families import family
from provisioner.components.repositories.sources import pending_base_sources
from provisioner.model.finding import Finding, PackageRequest, Refusal, Trait
from provisioner.model.listing import first_few
from provisioner.packaging import catalog
from provisioner.packaging.node.kernel_names import KERNEL
from provisioner.packaging.offers import Offers
from provisioner.packaging.questions import Transaction
from provisioner.packaging.sources import Source
from provisioner.packaging.versions import without_machine

_STRANDED = "packages.stranded_modules"
_NOT_THIRD_PARTY = re.compile(
    rf"linux-modules(-extra|-core)?-\d.*|({KERNEL}|kernel-rt)-modules[-a-z]*-\d.*"
    r"|kmod-(libs|devel|kvdo|redhat-.+)|dh-dkms"
)


@dataclass
class KernelMove:
    """What it takes for a kernel to have the modules that the node has now."""

    install: set[str] = field(default_factory=set)
    stranded: dict[str, list[str]] = field(default_factory=dict)  # module names, by the reason

    def described(self) -> str:
        causes = [f"{first_few(names)} ({reason})" for reason, names in self.stranded.items()]
        return "; ".join(causes[:6])


def assess(node: Node, facts: Facts) -> Iterator[Finding]:
    """A kernel that is installed already, whoever did it, and lacks the running one's modules."""
    release = facts.boot.next
    lacking = _lacking(facts, release)
    if not lacking:
        return
    names = first_few([module.name for _, module in lacking])
    sources = pending_base_sources(node, facts)
    move = _plan_move(node, facts, sources, release)
    summary = f"the next kernel, {release}, lacks third parties' modules that this one has"
    if move.stranded:
        summary = f"{summary}, so the node is not rebooted from here: {move.described()}"
        yield Finding(_STRANDED, summary, names, f"built for {release}")
    else:
        request = PackageRequest(Transaction(install=tuple(sorted(move.install))), sources)
        yield Finding(
            _STRANDED,
            f"{summary}: {names}",
            names,
            f"built for {release}",
            package_request=request,
        )


def forbidding_reboots(facts: Facts, findings: list[Finding]) -> list[Finding]:
    """While the next kernel lacks a module, only a change that brings it may lead to a reboot."""
    requests = [f.package_request for f in findings if f.fix and f.package_request]
    if any(request.kernel not in (None, facts.boot.next) for request in requests):
        return findings  # that kernel gives way to another, to which the modules are brought along
    return [
        replace(finding, forbids_reboot=True)
        if finding.has(Trait.STRANDS_MODULES) and not finding.fix
        else finding
        for finding in findings
    ]


def brought_along(node: Node, facts: Facts, request: PackageRequest) -> PackageRequest:
    """The same request, with all that its new kernel needs of what the node has."""
    if not request.kernel or request.kernel == facts.boot.next:
        return request
    move = _plan_move(node, facts, request.sources, request.kernel)
    if move.stranded:
        summary = (
            f"the move to kernel {request.kernel} would leave behind "
            f"{move.described()}. Provide them for that kernel, or set kernel.upgrade: never"
        )
        names = first_few([name for names in move.stranded.values() for name in names])
        raise Refusal(_STRANDED, summary, names, f"built for {request.kernel}")
    install = tuple(sorted({*request.transaction.install, *move.install}))
    return replace(request, transaction=replace(request.transaction, install=install))


def _lacking(facts: Facts, target: str) -> list[tuple[str, ThirdPartyModule]]:
    """The modules of the running and the next kernel that `target` lacks, with their kernel."""
    known = facts.packages.modules
    found = {
        module.name: (release, module)
        for release in (facts.boot.running, facts.boot.next)
        if release in known and release != target
        for module in known[release].third_party
        if target not in known or module.name in known[target].lacks
    }
    return list(found.values())


def _known_by_package(facts: Facts) -> Iterator[ThirdPartyModule]:
    """Modules that the probe did not find on disk, but that a package's name suggests."""
    packages, release = facts.packages, facts.boot.next
    seen = [module for kernel in packages.modules.values() for module in kernel.third_party]
    for name in sorted(packages.installed.keys() - {module.package for module in seen}):
        is_drivers = catalog.is_module(name) or name in facts.distribution.own_module_packages
        if is_drivers or _NOT_THIRD_PARTY.fullmatch(name):
            continue
        if name.endswith("-dkms"):
            if not any(module.dkms for module in seen):
                yield ThirdPartyModule(name, "", dkms=name, rebuilds=True)
        elif name.startswith("kmod-") or ("modules" in name and release in name):
            yield ThirdPartyModule(name, "", package=name)


def _plan_move(node: Node, facts: Facts, sources: tuple[Source, ...], target: str) -> KernelMove:
    package_family = family(node, facts)
    installed = facts.packages.installed
    move = KernelMove()
    lacking = _lacking(facts, target)
    if target != facts.boot.next:
        lacking += [(facts.boot.next, module) for module in _known_by_package(facts)]
    # Ubuntu keeps the drivers of most network adapters in a package of their own.
    extra = package_family.extra_modules(target)
    wants_extra = (
        package_family.extra_modules(facts.boot.next) in installed and extra not in installed
    )
    if not (lacking or wants_extra):
        return move
    globs = {_renamed(module.package, release, target) for release, module in lacking} | {extra}
    offers, _ = package_family.offers(
        sources, package_family.kernel_pattern(), tuple(sorted(globs - {""}))
    )
    if wants_extra and extra in offers:
        move.install.add(extra)
    for release, module in lacking:
        packages, reason = _successors(node, facts, offers, module, release, target)
        move.install.update(packages)
        if reason:
            move.stranded.setdefault(reason, []).append(module.name)
    return move


def _successors(
    node: Node, facts: Facts, offers: Offers, module: ThirdPartyModule, release: str, target: str
) -> tuple[tuple[str, ...], str]:
    """The packages that bring a module from kernel `release` to `target`, or why none do."""
    if module.package:
        name = _renamed(module.package, release, target)
        for offer in offers.get(name, []):
            is_for_target = name != module.package or _mentions(offer.version, target)
            if is_for_target and facts.packages.installed.get(name) != offer.version:
                return (f"{name}={offer.version}",), ""
        return (), f"no successor of the package {module.package} is on offer"
    if not module.dkms:
        return (), f"no package owns them, in {module.path.rpartition('/')[0]}"
    if not module.rebuilds:
        return (), f"DKMS's {module.dkms} does not set AUTOINSTALL"
    if target in facts.boot.headers and target in facts.packages.modules:
        return (), f"DKMS has not built them: run `dkms install {module.dkms} -k {target}`"
    headers = family(node, facts).published_headers(offers, target)
    if headers or target in facts.boot.headers:
        return headers, ""
    return (), f"DKMS needs that kernel's headers for {module.dkms}, and none are on offer"


def _spellings(release: str) -> list[str]:
    """A kernel's release as packages write it, the longest way first."""
    short = without_machine(release)
    forms = [release, short, re.split(r"\.(?:el|amzn)", short)[0]]
    return [spelt for form in forms for spelt in (form, form.replace("-", "_"))]


def _renamed(package: str, release: str, target: str) -> str:
    for old, new in zip(_spellings(release), _spellings(target), strict=True):
        if old in package:
            return package.replace(old, new)
    return package


def _mentions(version: str, release: str) -> bool:
    """Whether a package's version says that it was built for this kernel."""
    parts = re.split(r"[-_.]", without_machine(release))
    return bool(re.search(rf"(?<!\d){'[-_.]'.join(map(re.escape, parts))}(?!\.?\d)", version))
