"""What an update that is installed still needs. A run without `--update` sees to that too."""

from collections.abc import Iterator

from provisioner.components.boot import reboot
from provisioner.components.facts import Facts
from provisioner.components.node import Node
from provisioner.model.finding import Finding
from provisioner.packaging.versions import kernel_order


def assess(node: Node, facts: Facts) -> Iterator[Finding]:
    boot, wanted, state = facts.boot, node.updates, facts.updates
    if lost := ", ".join(_lost_modules(facts)):
        summary = f"an update has left kernel {boot.next} without {lost}"
        yield Finding("updates.module_lost", summary, lost, "built", forbids_reboot=True)
    has_newer_kernel = kernel_order(boot.next) > kernel_order(boot.running)
    if has_newer_kernel and (state.owes_reboot or wanted.kernel):
        summary = f"runs kernel {boot.running}, and {boot.next} takes over with a reboot"
    elif state.owes_reboot or (wanted.system and state.packages_ask_for_reboot):
        summary = "updated packages take effect with a reboot"
    else:
        return
    yield reboot.when_safe(node, facts, Finding("updates.reboot", summary, boot.running, boot.next))


def _lost_modules(facts: Facts) -> list[str]:
    """Third parties' modules whose new version DKMS could not build for the same kernel.

    Those that a new kernel lacks are found by comparing it with the running one.
    """
    kernel = facts.packages.modules.get(facts.boot.next)
    if not kernel or facts.boot.next != facts.boot.running:
        return []
    return sorted(facts.updates.lost_modules - {module.name for module in kernel.third_party})
