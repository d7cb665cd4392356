"""The kernel that boots next: free of nouveau, and with a way to get a module for it."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from provisioner.catalog.packages import kernel_flavours, kernel_metas
from provisioner.catalog.versions import numbers, package_order
from provisioner.components.finding import Finding
from provisioner.components.fixes import BlockNouveau
from provisioner.facts.apt import Offers
from provisioner.facts.model import Facts
from provisioner.inventory.model import Node


@dataclass(frozen=True)
class Target:
    """A kernel to put the module on, and the packages that make it the next to boot."""

    release: str
    install: tuple[str, ...] = ()


def assess(node: Node, facts: Facts) -> Iterator[Finding]:
    boot = facts.boot
    if boot.nouveau_off_by_argument:
        return
    fix = BlockNouveau(boot.next)
    if not boot.nouveau_blacklisted:
        summary = "nouveau is not blacklisted, and can take the GPUs at boot"
        yield Finding("kernel.nouveau_allowed", summary, "not blacklisted", "blacklisted", fix=fix)
    elif boot.initramfs_loads_nouveau:
        summary = f"the initramfs of {boot.next} has nouveau and no blacklist"
        yield Finding("kernel.nouveau_in_initramfs", summary, boot.next, "rebuilt", fix=fix)


def flavour(facts: Facts) -> str:
    """The installed metapackage's suffix. An HWE kernel's release also ends in `-generic`."""
    installed, release = facts.packages.installed, facts.boot.next
    variant = re.sub(r"^[\d.]+(-\d+|\+[^-]+)*-", "", release)

    def fit(name: str) -> tuple[object, ...]:
        version = installed[f"linux-image-{name}"]
        same_series = numbers(version)[:2] == numbers(release)[:2]
        return module_flavour(name).startswith(variant), same_series, package_order(version)

    return max(kernel_flavours(installed), key=fit, default=variant)


def module_flavour(name: str) -> str:
    return re.sub("^virtual", "generic", name)


def targets(node: Node, facts: Facts, offers: Offers) -> list[Target]:
    """The next kernel; then, if a move is permitted and possible, the flavour's newest."""
    stay, name = Target(facts.boot.next), flavour(facts)
    if node.kernel.upgrade == "never" or not facts.boot.takes_newest:
        return [stay]
    for meta in offers.get(f"linux-image-{name}", [])[:1]:
        found = re.search(r"linux-image-(?:unsigned-)?(\d[^\s,]+)", meta.depends)
        if found and numbers(found[1]) > numbers(stay.release):
            metas = [m for m in kernel_metas(name) if m in facts.packages.installed and m in offers]
            return [stay, Target(found[1], tuple(sorted({meta.name, *metas})))]
    return [stay]


def headers(facts: Facts, offers: Offers, release: str) -> tuple[str, ...] | None:
    """The packages to install for this exact kernel's headers, or None if there are none."""
    if release in facts.boot.headers:
        return ()
    name = f"linux-headers-{release}"
    if name not in offers:
        return None
    # The metapackage keeps DKMS supplied at the next kernel upgrade.
    meta = f"linux-headers-{flavour(facts)}"
    leads_here = any(name in offer.depends for offer in offers.get(meta, [])[:1])
    return (name, meta) if leads_here else (name,)
