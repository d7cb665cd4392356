"""Third parties' kernel modules, such as OFED's or Lustre's, follow the node to its next kernel."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field, replace

from provisioner.components.facts import Facts
from provisioner.components.node import Node
from provisioner.components.packages.facts import ThirdPartyModule
from provisioner.components.packages.families import family
from provisioner.components.repositories.sources import pending_base_sources
from provisioner.model.finding import Finding, PackageRequest, Refusal
from provisioner.packaging import catalog
from provisioner.packaging.offers import Offers
from provisioner.packaging.questions import Transaction
from provisioner.packaging.sources import Source
from provisioner.packaging.versions import without_machine

STRANDED = "packages.stranded_modules"
_NOT_THIRD_PARTY = re.compile(
    r"(linux|kernel(-64k|-rt)?)-modules(-extra|-core)?-\d.*"
    r"|kmod-(libs|devel|kvdo|redhat-.+)|dh-dkms"
)


@dataclass
class Move:
    """What it takes for a kernel to have the modules that the node has now."""

    install: set[str] = field(default_factory=set)
    stranded: dict[str, list[str]] = field(default_factory=dict)  # module names, by the reason

    def described(self) -> str:
        causes = [f"{_listed(names)} ({reason})" for reason, names in self.stranded.items()]
        return "; ".join(causes[:6])


def assess(node: Node, facts: Facts) -> Iterator[Finding]:
    """A kernel that is installed already, whoever did it, and lacks the running one's modules."""
    release = facts.boot.next
    if not (lacking := _lacking(facts, release)):
        return
    names = _listed([module.name for _, module in lacking])
    sources = pending_base_sources(node, facts)
    move = _plan(node, facts, sources, release)
    summary = f"the next kernel, {release}, lacks third parties' modules that this one has"
    if move.stranded:
        summary = f"{summary}, so the node is not rebooted from here: {move.described()}"
        yield Finding(STRANDED, summary, names, f"built for {release}")
    else:
        package_request = PackageRequest(Transaction(install=tuple(sorted(move.install))), sources)
        yield Finding(
            STRANDED,
            f"{summary}: {names}",
            names,
            f"built for {release}",
            package_request=package_request,
        )


def forbidding_reboots(facts: Facts, findings: list[Finding]) -> list[Finding]:
    """While the next kernel lacks a module, only a change that brings it may lead to a reboot."""
    moves_on = any(
        f.fix and f.package_request and f.package_request.kernel not in (None, facts.boot.next)
        for f in findings
    )
    if moves_on:
        return findings
    return [
        replace(f, forbids_reboot=True) if f.id == STRANDED and not f.fix else f for f in findings
    ]


def brought_along(node: Node, facts: Facts, package_request: PackageRequest) -> PackageRequest:
    """The same request, with all that its new kernel needs of what the node has."""
    if not package_request.kernel or package_request.kernel == facts.boot.next:
        return package_request
    move = _plan(node, facts, package_request.sources, package_request.kernel)
    if move.stranded:
        summary = (
            f"the move to kernel {package_request.kernel} would leave behind "
            f"{move.described()}. Provide them for that kernel, or set kernel.upgrade: never"
        )
        names = _listed([name for names in move.stranded.values() for name in names])
        raise Refusal(STRANDED, summary, names, f"built for {package_request.kernel}")
    install = tuple(sorted({*package_request.transaction.install, *move.install}))
    return replace(
        package_request, transaction=replace(package_request.transaction, install=install)
    )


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
    """Packages whose names say that they bring a module, which may be kept where none was seen."""
    packages, release = facts.packages, facts.boot.next
    seen = [module for kernel in packages.modules.values() for module in kernel.third_party]
    for name in sorted(packages.installed.keys() - {module.package for module in seen}):
        if catalog.is_module(name) or _NOT_THIRD_PARTY.fullmatch(name):
            continue
        if name.endswith("-dkms"):
            if not any(module.dkms for module in seen):
                yield ThirdPartyModule(name, "", dkms=name, rebuilds=True)
        elif name.startswith("kmod-") or ("modules" in name and release in name):
            yield ThirdPartyModule(name, "", package=name)


def _plan(node: Node, facts: Facts, sources: tuple[Source, ...], target: str) -> Move:
    ours, installed, move = family(node, facts), facts.packages.installed, Move()
    lacking = _lacking(facts, target)
    if target != facts.boot.next:
        lacking += [(facts.boot.next, module) for module in _known_by_package(facts)]
    # Ubuntu keeps the drivers of most network adapters in a package of their own.
    extra = ours.extra_modules(target)
    wants_extra = ours.extra_modules(facts.boot.next) in installed and extra not in installed
    if not (lacking or wants_extra):
        return move
    globs = {_renamed(module.package, release, target) for release, module in lacking} | {extra}
    offers, _ = ours.offers(sources, ours.kernel_pattern(), tuple(sorted(globs - {""})))
    if wants_extra and extra in offers:
        move.install.add(extra)
    for release, module in lacking:
        packages, reason = _successors(node, facts, offers, module, (release, target))
        move.install.update(packages)
        if reason:
            move.stranded.setdefault(reason, []).append(module.name)
    return move


def _successors(
    node: Node, facts: Facts, offers: Offers, module: ThirdPartyModule, kernels: tuple[str, str]
) -> tuple[tuple[str, ...], str]:
    """The packages that bring a module to the second kernel, or why none do."""
    release, target = kernels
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
    forms = [release, short, short.partition(".el")[0]]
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


def _listed(names: list[str]) -> str:
    more = f" and {len(names) - 6} more" if len(names) > 6 else ""
    return ", ".join(sorted(names)[:6]) + more
