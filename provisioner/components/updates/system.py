"""`--update system`: every package but the driver's, the kernel's, and those that others hold."""

import re
from collections.abc import Iterator, Mapping

from provisioner.components.facts import Facts
from provisioner.components.node import Node
from provisioner.components.packages.families import family
from provisioner.components.pins.stack import installed_stack
from provisioner.components.repositories.sources import pending_base_sources
from provisioner.components.updates import reasons
from provisioner.model.finding import Disruption, Finding, Later, PackageRequest
from provisioner.packaging import catalog, questions
from provisioner.packaging.questions import Transaction
from provisioner.packaging.sources import Source
from provisioner.packaging.versions import PACKAGE_ORDER, numbers, upstream

_SYSTEM = "the system"
_OF_ONE_KERNEL = re.compile(r"(linux|kernel)-(.+-)?\d+\.\d+\.\d+.*")


def assess(node: Node, facts: Facts) -> Iterator[Finding | Later]:
    if not node.updates.system:
        return
    keep = _kept_packages(node, facts)
    yield from _warnings(node, facts)
    behind = _behind_like_nodes(node, facts, keep)
    can_compare = node.updates.versions is not None and facts.updates.versions is not None
    if can_compare and not behind:
        return

    sources = pending_base_sources(node, facts)
    repositories = family(node, facts).with_repositories(Transaction(), sources)
    release = facts.packages.our_holds - keep
    [answer] = facts.ask(questions.upgrades(sources, keep, release, repositories.disable))
    if cause := questions.failure(answer):
        yield reasons.unavailable(_SYSTEM, f"the package manager finds no way:\n{cause}")
        return
    yield from reasons.unread_repositories(answer["trouble"])
    # Once the run has its versions, this is among the remarks of the node's proposal.
    if not node.updates.versions and (left := ", ".join(answer.get("left", ()))):
        reason = "the newer version is still phased in, or needs what must stay as it is"
        yield reasons.kept(left, reason)
    installed = {name: old for name, (old, _) in answer["upgrades"].items()}
    newest = {name: new for name, (_, new) in answer["upgrades"].items()}
    wanted = newest
    if node.updates.versions:
        wanted = _newer(facts, installed, node.updates.versions.packages)
        _require_offered(node, facts, sources, behind | wanted, newest)
        # The node's preferences or exclusions may stop short of what like nodes get.
        order = PACKAGE_ORDER[facts.distribution.manager]
        wanted = {name: min(goal, newest[name], key=order) for name, goal in wanted.items()}
    wanted = _with_whole_toolkit(wanted)
    if not wanted:
        return
    if obstacle := _change_of_release(node, facts, wanted):
        yield reasons.unavailable(_SYSTEM, obstacle)
        return

    transaction = Transaction(
        install=tuple(f"{name}={version}" for name, version in sorted(wanted.items())),
        prefer={name: wanted[name] for name in catalog.TOOLKIT if name in wanted},
    )
    count = "1 package" if len(wanted) == 1 else f"{len(wanted)} packages"
    summary = f"{count} can be updated, apart from the driver's and the kernel's"
    request = PackageRequest(transaction, sources, is_update=True, updates_system=True)
    yield Finding("updates.system", summary, f"{count} behind", "none", package_request=request)
    if reboot := family(node, facts).reboot_after(wanted):
        yield Later(reboot, Disruption.REBOOT, mends=("updates.reboot",))


def _kept_packages(node: Node, facts: Facts) -> frozenset[str]:
    """What must not move, whether or not it is held."""
    packages = facts.packages
    keep = installed_stack(facts) | (packages.held - packages.our_holds)
    keep |= set(filter(_OF_ONE_KERNEL.fullmatch, packages.installed))
    # The next version of a module's package may be built for another kernel.
    for kernel in packages.modules.values():
        keep |= {module.package for module in kernel.third_party if module.package}
    held_by_others = (packages.held - packages.our_holds).intersection(catalog.TOOLKIT)
    if node.toolkit.owner == "host" and not (node.toolkit.version or held_by_others):
        keep -= set(catalog.TOOLKIT)
    return frozenset(keep)


def _warnings(node: Node, facts: Facts) -> Iterator[Finding]:
    if node.toolkit.owner == "host" and node.toolkit.version:
        yield reasons.kept("the toolkit", f"toolkit.version is {node.toolkit.version}")
    held = ", ".join(sorted(facts.packages.held - facts.packages.our_holds))
    if held:
        yield reasons.kept("what someone else holds", held)
    if facts.distribution.has_locked_release and not facts.driver.building.releasever:
        reason = (
            "the repositories are locked to it, and show no later package. "
            "Write the release to follow, or `latest`, to /etc/dnf/vars/releasever"
        )
        yield reasons.kept("the installed release", reason)


def _behind_like_nodes(node: Node, facts: Facts, keep: frozenset[str]) -> dict[str, str]:
    """The run's versions that the node has not reached, as far as the facts tell."""
    if not node.updates.versions or facts.updates.versions is None:
        return {}
    movable = {name: old for name, old in facts.updates.versions.items() if name not in keep}
    return _newer(facts, movable, node.updates.versions.packages)


def _newer(facts: Facts, installed: Mapping[str, str], goal: Mapping[str, str]) -> dict[str, str]:
    order = PACKAGE_ORDER[facts.distribution.manager]
    return {
        name: goal[name]
        for name, old in installed.items()
        if name in goal and order(goal[name]) > order(old)
    }


def _require_offered(
    node: Node,
    facts: Facts,
    sources: tuple[Source, ...],
    wanted: Mapping[str, str],
    newest: Mapping[str, str],
) -> None:
    """A mirror that has moved on may still have the earlier versions."""
    doubtful = {name: version for name, version in wanted.items() if newest.get(name) != version}
    if not doubtful:
        return
    names = tuple(sorted({name.partition(":")[0] for name in doubtful}))
    offers = family(node, facts).offers_with_hidden(sources, "", names)
    gone = {
        name: version
        for name, version in doubtful.items()
        if version not in [offer.version for offer in offers.get(name, [])]
    }
    if gone:
        raise reasons.gone_packages(gone)


def _with_whole_toolkit(wanted: Mapping[str, str]) -> dict[str, str]:
    """The toolkit's packages move to one version together, or not at all."""
    versions = {upstream(wanted.get(name, "")) for name in catalog.TOOLKIT}
    if len(versions) == 1:
        return dict(wanted)
    return {name: version for name, version in wanted.items() if name not in catalog.TOOLKIT}


def _change_of_release(node: Node, facts: Facts, wanted: Mapping[str, str]) -> str:
    """Why the update must not be made, if it leads to a minor release that nobody has asked for."""
    distribution = facts.distribution
    version = wanted.get(distribution.release_package)
    if not (version and distribution.has_minor_releases):
        return ""
    minor = ".".join(map(str, numbers(upstream(version))[:2]))
    system = f"{distribution.id}-{minor}"
    if system == facts.host.os:
        return ""
    change = f"its repositories would take it from {facts.host.os} to {system}"
    if node.os and not f"{system}.".startswith(f"{node.os}."):
        return f"{change}, and the inventory says `os: {node.os}`"
    if not distribution.full_upgrade_changes_minor_release:
        setting = f"{distribution.id}.vault"
        return f"{change}. Stay on this release with {setting}, or change it by hand"
    if node.kernel.upgrade == "full":
        return ""
    stay = "rhel.release" if distribution.has_subscription else "a mirror of this release"
    return f"{change}. Stay with {stay}, or permit that with kernel.upgrade: full"
