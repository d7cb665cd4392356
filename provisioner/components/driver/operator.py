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
from provisioner.packaging.offers import Offers
from provisioner.packaging.questions import Transaction


def assess(node: Node, facts: Facts) -> Iterator[Finding | Later]:
    if node.driver.owner != "operator":
        return
    if facts.distribution.lacks_operator_image:
        summary = f"NVIDIA has no driver container for {facts.host.os}: set driver.owner: host"
        raise Refusal("system.no_driver_image", summary, facts.host.os, "a system with an image")
    yield from no_host_driver(facts, "where the Operator's cannot work beside it")
    if any(not finding.fix for finding in subscription.assess(node, facts)):
        return

    published, work = _headers(node, facts)
    yield from work
    boot = facts.boot
    if boot.running not in published:
        id = "kernel.headers_gone"
        summary = f"the running kernel, {boot.running}, has no headers to be had"
    elif boot.setup.rivals_loaded:
        id = "kernel.nouveau_loaded"
        rivals = " and ".join(boot.setup.rivals_loaded)
        summary = f"{rivals} is loaded, so the driver container cannot start"
    elif facts.packages.reboot_owed:
        id = "driver.still_loaded"
        summary = "the host's driver was removed, but is still loaded"
    else:
        return
    if boot.next in published:
        fix = Reboot(facts.host.boot_id, seconds(node.reboot_timeout))
        yield Finding(id, summary, boot.running, "a reboot", fix=fix, disruption=Disruption.REBOOT)
    else:
        yield Later("reboot into the new kernel", Disruption.REBOOT, mends=("kernel.headers_gone",))


def _headers(node: Node, facts: Facts) -> tuple[set[str], list[Finding]]:
    """The kernels whose headers the container can get, and the work that takes.

    A copy on the host doesn't count, and an archive can drop them any day, so this always asks.
    """
    package_family = family(node, facts)
    boot = facts.boot
    everything, sources, trouble = find_offers(node, facts, (), package_family.kernel_pattern())
    readable = package_family.container_sources()
    offers = only_from(readable, everything)
    if any(name in trouble for name in readable):
        summary = f"whether headers can be had is unknown, since a repository failed:\n{trouble}"
        unknown = Finding("kernel.headers_unknown", summary, blocks=True, unknown=True)
        return {boot.running, boot.next}, [unknown]
    published = {
        k for k in (boot.running, boot.next) if package_family.published_headers(offers, k)
    }
    if boot.next in published:
        # Only Rocky's vault is for the container's sake. Missing components are not.
        needed = [source for source in sources if source.name != "distro"]
        return published, [source_finding(source, facts) for source in needed]

    no_headers = f"the driver container can get no headers for kernel {boot.next}"
    _, *newer_kernels = package_family.targets(offers)
    for target in newer_kernels:
        if headers := package_family.published_headers(offers, target.release):
            request = PackageRequest(
                Transaction(install=(*target.install, *headers)), sources, kernel=target.release
            )
            summary = f"{no_headers}, so it gives way to {target.release}"
            return published, [
                Finding(
                    "kernel.outdated",
                    summary,
                    boot.next,
                    target.release,
                    package_request=request,
                )
            ]
    where = (
        "; only other repositories have them"
        if package_family.published_headers(everything, boot.next)
        else ""
    )
    others = ", ".join(catalog.kernels_with_headers(offers))
    advice = f"These have headers: {others}" if others else "No kernel has any there"
    with_hidden = package_family.offers_with_hidden(sources, package_family.kernel_pattern())
    wanted = {
        item.split("=")[0]
        for target in package_family.targets(with_hidden)
        for item in (
            *target.install,
            *package_family.published_headers(with_hidden, target.release),
        )
    }
    advice = exclusions.of_hidden(facts, with_hidden, everything, wanted) or advice
    raise Refusal(
        "kernel.unsupported", f"{no_headers}{where}. {advice}", boot.next, "published headers"
    )


def only_from(repositories: set[str], offers: Offers) -> Offers:
    kept = {
        name: [offer for offer in versions if offer.repository in repositories]
        for name, versions in offers.items()
    }
    return {name: versions for name, versions in kept.items() if versions}
