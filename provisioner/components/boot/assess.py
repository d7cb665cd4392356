"""Rival drivers stay out of the next boot, and its initramfs leads to the installed module."""

from collections.abc import Iterator

from provisioner.components import advice
from provisioner.components.boot.blockers import names_gpu
from provisioner.components.boot.facts import NextBoot
from provisioner.components.boot.fixes import RebuildInitramfs
from provisioner.components.facts import Facts
from provisioner.components.node import Node
from provisioner.model.finding import Finding
from provisioner.remote.modprobe import RIVALS, keeping_from_devices


def assess(node: Node, facts: Facts) -> Iterator[Finding]:
    if node.driver.owner != "external":
        yield from _rivals(facts)
    yield from _initramfs(node, facts)


def _possible_rivals(setup: NextBoot) -> list[str]:
    """nova_core is only in recent kernels. An argument keeps a module out of the initramfs too."""
    present = {"nouveau", *setup.modules, *setup.rivals_loaded}
    return [name for name in RIVALS if name in present and not setup.blocking_arguments(name)]


def _rivals(facts: Facts) -> Iterator[Finding]:
    setup, release = facts.boot.setup, facts.boot.next
    fix = RebuildInitramfs(release, blacklist=True, is_missing=False)
    rivals = _possible_rivals(setup)
    allowed = [name for name in rivals if not keeping_from_devices(setup.rules, name)]
    if allowed:
        verb = "are" if len(allowed) > 1 else "is"
        summary = f"{' and '.join(allowed)} {verb} not blacklisted, and can take the GPUs at boot"
        yield Finding("kernel.nouveau_allowed", summary, "not blacklisted", "blacklisted", fix=fix)
    elif early := [name for name in rivals if name in setup.initramfs.rivals]:
        summary = f"the initramfs of {release} has {' and '.join(early)} and no blacklist"
        yield Finding("kernel.nouveau_in_initramfs", summary, release, "rebuilt", fix=fix)


def _initramfs(node: Node, facts: Facts) -> Iterator[Finding]:
    boot, image = facts.boot, facts.boot.setup.initramfs
    is_missing = boot.setup.boots_from_initramfs and not image.path
    installed = boot.module.version if boot.module else "none"
    if is_missing:
        summary = f"the next kernel, {boot.next}, has no initramfs to boot from"
        observed = "none"
    elif image.error:
        summary = f"{image.path} cannot be read, so the node may not boot again:\n{image.error}"
        observed = "unreadable"
    elif image.driver and image.driver != installed:
        summary = (
            f"{image.path} holds module {image.driver}, which every boot loads first; "
            f"the installed module is {installed}"
        )
        observed = image.driver
    elif claims := _stale_claims(node, facts):
        summary = f"{image.path} still gives the GPUs to another driver, by its own copy of:"
        summary = advice.with_evidence(summary, claims)
        observed = claims[0]
    else:
        return
    if node.driver.owner == "external":
        summary = f"rebuild the initramfs, which is left to the driver's owner: {summary}"
        yield Finding("kernel.initramfs", summary, observed, "rebuilt", forbids_reboot=True)
    else:
        fix = RebuildInitramfs(boot.next, blacklist=False, is_missing=is_missing)
        yield Finding("kernel.initramfs", summary, observed, "rebuilt", fix=fix)


def _stale_claims(node: Node, facts: Facts) -> list[str]:
    if node.hosts_virtual_machines or node.driver.owner == "guest":
        return []
    return [
        rule.quoted
        for rule in facts.boot.setup.initramfs.claims
        if any(names_gpu(rule.value, gpu.device) for gpu in facts.gpus.pci)
    ]
