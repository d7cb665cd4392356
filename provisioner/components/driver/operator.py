"""A node for the GPU Operator's driver container: no driver of its own, and headers to be had."""

from collections.abc import Iterator

from provisioner.components.boot.fixes import Reboot
from provisioner.components.driver.removal import no_host_driver
from provisioner.components.facts import Facts
from provisioner.components.node import Node
from provisioner.components.packages import exclusions
from provisioner.components.packages.families import family
from provisioner.components.repositories.sources import find_offers, source_finding
from provisioner.components.subscription import assess as subscription
from provisioner.model.finding import Disruption, Finding, Later, PackageRequest, Refusal
from provisioner.model.values import seconds
from provisioner.packaging import catalog
from provisioner.packaging.questions import Transaction


def assess(node: Node, facts: Facts) -> Iterator[Finding | Later]:
    if node.driver.owner != "operator":
        return
    yield from no_host_driver(facts, "where the Operator's cannot work beside it")
    if any(not finding.fix for finding in subscription.assess(node, facts)):
        return

    published, work = _headers(node, facts)
    yield from work
    boot = facts.boot
    if boot.running not in published:
        reason = (
            "kernel.headers_gone",
            f"the running kernel, {boot.running}, has no headers to be had",
        )
    elif rivals := " and ".join(boot.setup.rivals_loaded):
        reason = (
            "kernel.nouveau_loaded",
            f"{rivals} is loaded, so the driver container cannot start",
        )
    elif facts.packages.reboot_owed:
        reason = "driver.still_loaded", "the host's driver was removed, but is still loaded"
    else:
        return
    if boot.next in published:
        fix = Reboot(facts.host.boot_id, seconds(node.reboot_timeout))
        yield Finding(*reason, boot.running, "a reboot", fix=fix, disruption=Disruption.REBOOT)
    else:
        yield Later("reboot into the new kernel", Disruption.REBOOT)


def _headers(node: Node, facts: Facts) -> tuple[set[str], list[Finding]]:
    """The kernels whose headers the container can get, and the work that takes.

    A copy on the host doesn't count, and an archive can drop them any day, so this always asks.
    """
    ours, boot = family(node, facts), facts.boot
    everything, sources, trouble = find_offers(node, facts, (), ours.kernel_pattern())
    seen = ours.container_sources()
    offers = {
        name: visible
        for name, found in everything.items()
        if (visible := [offer for offer in found if offer.repository in seen])
    }
    if any(name in trouble for name in seen):
        summary = f"whether headers can be had is unknown, since a repository failed:\n{trouble}"
        unknown = Finding("kernel.headers_unknown", summary, blocks=True, unknown=True)
        return {boot.running, boot.next}, [unknown]
    published = {k for k in (boot.running, boot.next) if ours.published_headers(offers, k)}
    if boot.next in published:
        # Only Rocky's vault is for the container's sake. Missing components are not.
        needed = [source for source in sources if source.name != "distro"]
        return published, [source_finding(source, facts) for source in needed]

    lack = f"the driver container can get no headers for kernel {boot.next}"
    for target in ours.targets(offers)[1:]:
        if headers := ours.published_headers(offers, target.release):
            package_request = PackageRequest(
                Transaction(install=(*target.install, *headers)), sources, kernel=target.release
            )
            summary = f"{lack}, so it gives way to {target.release}"
            return published, [
                Finding(
                    "kernel.outdated",
                    summary,
                    boot.next,
                    target.release,
                    package_request=package_request,
                )
            ]
    where = (
        "; only other repositories have them"
        if ours.published_headers(everything, boot.next)
        else ""
    )
    others = ", ".join(catalog.kernels_with_headers(offers))
    advice = f"These have headers: {others}" if others else "No kernel has any there"
    with_hidden = ours.offers_with_hidden(sources, ours.kernel_pattern())
    wanted = {
        item.split("=")[0]
        for target in ours.targets(with_hidden)
        for item in (*target.install, *ours.published_headers(with_hidden, target.release))
    }
    advice = exclusions.of_hidden(facts, with_hidden, everything, wanted) or advice
    raise Refusal("kernel.unsupported", f"{lack}{where}. {advice}", boot.next, "published headers")
