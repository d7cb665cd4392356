"""What an update that is installed still needs. A run without `--update` sees to that too."""

from collections.abc import Iterator

from provisioner.components.boot import reboot
from provisioner.components.facts import Facts
from provisioner.components.node import Node
from provisioner.components.updates import way_back
from provisioner.components.updates.lost_modules import lost_modules
from provisioner.model.finding import Finding
from provisioner.packaging.versions import kernel_order


def assess(node: Node, facts: Facts) -> Iterator[Finding]:
    boot, wanted, state = facts.boot, node.updates, facts.updates
    if lost := ", ".join(lost_modules(facts)):
        summary = f"an update has left kernel {boot.next} without {lost}"
        if state.is_of_this_boot:
            yield Finding("updates.module_lost", summary, lost, "built", forbids_reboot=True)
        else:
            summary = f"{summary}, and the node has booted since"
            yield Finding("updates.module_missing", summary, lost, "built")
    if way_back.has_unfit_kernel(node, facts):
        command = way_back.removal_command(facts, boot.next, facts.packages.installed)
        summary = (
            f"do not reboot: an update's kernel, {boot.next}, boots next and lacks a module. "
            f"If that cannot be built, stay on {boot.running} with `{command}`"
        )
        yield Finding("updates.unfit_kernel", summary, boot.next, "with every module")
    # The kernel that the reboot was for has been removed again, or was never installed whole.
    lacks_its_kernel = kernel_order(boot.next) < kernel_order(state.only_kernel)
    owes_reboot = state.owes_reboot and not lacks_its_kernel
    has_newer_kernel = kernel_order(boot.next) > kernel_order(boot.running)
    if has_newer_kernel and (owes_reboot or wanted.kernel):
        summary = f"runs kernel {boot.running}, and {boot.next} takes over with a reboot"
    elif owes_reboot or (wanted.system and state.packages_ask_for_reboot):
        summary = "updated packages take effect with a reboot"
    else:
        return
    yield reboot.when_safe(node, facts, Finding("updates.reboot", summary, boot.running, boot.next))
