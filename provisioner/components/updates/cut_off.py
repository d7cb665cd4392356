"""What is left to do of an update that was cut off, besides its half-installed packages."""

import re
from collections.abc import Iterator

from provisioner.components.facts import Facts
from provisioner.components.node import Node
from provisioner.components.packages.fixes import CloseUpdate
from provisioner.components.repositories.sources import pending_base_sources
from provisioner.model.finding import Finding, PackageRequest
from provisioner.packaging.catalog import kernel_release
from provisioner.packaging.node.kernel_names import KERNEL, MODULES
from provisioner.packaging.questions import Transaction

_MODULES_OF_KERNEL = re.compile(rf"(?:linux|{KERNEL}){MODULES}-(\d.+)")


def assess(node: Node, facts: Facts) -> Iterator[Finding]:
    if missing := _missing_modules_of_kernel(facts):
        names = ", ".join(missing)
        summary = f"an update was cut off before it installed {names}"
        request = PackageRequest(Transaction(missing), pending_base_sources(node, facts))
        yield Finding("packages.interrupted", summary, names, "installed", package_request=request)
    elif facts.updates.is_cut_off and not facts.packages.broken:
        summary = "an update was cut off with every package whole, and the journal has it as open"
        yield Finding("updates.cut_off", summary, "open", "over", fix=CloseUpdate())


def _missing_modules_of_kernel(facts: Facts) -> tuple[str, ...]:
    """They have the drivers of most network adapters, and the kernel does not depend on them."""
    if not facts.updates.planned:
        return ()
    installed = facts.packages.installed
    kernels = set(map(kernel_release, installed))
    return tuple(
        name
        for name in sorted(facts.updates.planned.keys() - installed.keys())
        if (found := _MODULES_OF_KERNEL.fullmatch(name)) and found[1] in kernels
    )
