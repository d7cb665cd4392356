"""What to tell a person whose update has left a new kernel that the node should not boot."""

from collections.abc import Mapping

from provisioner.components.facts import Facts
from provisioner.components.node import Node
from provisioner.packaging.catalog import kernel_release
from provisioner.packaging.versions import kernel_order, without_machine

# Our own pins are in the way of a plain removal.
_REMOVE = {
    "apt": "apt-get remove --ignore-hold --allow-change-held-packages",
    "dnf": "dnf remove --disableplugin=versionlock",
}


def has_unfit_kernel(node: Node, facts: Facts) -> bool:
    """Whether an update's kernel boots next, and lacks the driver's or a third party's module."""
    boot = facts.boot
    if not facts.updates.owes_reboot or kernel_order(boot.next) <= kernel_order(boot.running):
        return False
    has_driver = boot.module is not None and boot.module.version == facts.driver.library
    if node.driver.owner in ("host", "external") and not has_driver:
        return True
    kernels = facts.packages.modules
    if not {boot.running, boot.next} <= kernels.keys():
        return False
    return any(each.name in kernels[boot.next].lacks for each in kernels[boot.running].third_party)


def removal_command(facts: Facts, release: str, packages: Mapping[str, str]) -> str:
    """The command that takes this kernel away again. Its own packages are among `packages`."""
    # The packages of a kernel with 64k pages leave that suffix out of their releases.
    of_packages = release.removesuffix("+64k")
    names = sorted(name for name in packages if kernel_release(name) == of_packages)
    remove = f"sudo {_REMOVE[facts.distribution.manager]} {' '.join(names)}"
    # EPEL's dkms needs this package, which needs the kernel of its own version. Unless it goes
    # back first, dnf removes it with the kernel, and then dkms and the driver.
    matched = [
        f"{name}-{without_machine(facts.boot.running)}"
        for name, version in sorted(packages.items())
        if name.endswith("-devel-matched") and version == without_machine(release)
    ]
    if not matched:
        return remove
    return f"sudo dnf install --disableplugin=versionlock {' '.join(matched)} && {remove}"
