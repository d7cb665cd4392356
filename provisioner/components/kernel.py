"""nouveau stays out of the next boot."""

from collections.abc import Iterator

from provisioner.components.finding import Finding
from provisioner.components.fixes import BlockNouveau
from provisioner.facts.model import Facts
from provisioner.inventory.model import Node


def assess(node: Node, facts: Facts) -> Iterator[Finding]:
    boot = facts.boot
    if boot.nouveau_off_by_argument or node.driver.owner == "external":
        return
    fix = BlockNouveau(boot.next)
    if not boot.nouveau_blacklisted:
        summary = "nouveau is not blacklisted, and can take the GPUs at boot"
        yield Finding("kernel.nouveau_allowed", summary, "not blacklisted", "blacklisted", fix=fix)
    elif boot.initramfs_loads_nouveau:
        summary = f"the initramfs of {boot.next} has nouveau and no blacklist"
        yield Finding("kernel.nouveau_in_initramfs", summary, boot.next, "rebuilt", fix=fix)
