"""Kernel arguments, and the IOMMU. That is judged by its groups, and not by its arguments."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from provisioner.components.boot import reboot
from provisioner.components.boot.probe.command_line import name_of
from provisioner.components.facts import Facts
from provisioner.components.kernel import known_arguments
from provisioner.components.kernel.facts import KernelFacts
from provisioner.components.kernel.fixes import SetArguments
from provisioner.components.node import Node
from provisioner.model.finding import Disruption, Finding, Impact, Later

_FIRMWARE_ADVICE = "turn on VT-d, AMD-Vi or the SMMU in the firmware's setup"


def assess(node: Node, facts: Facts) -> Iterator[Finding | Later]:
    settings, kernel = node.kernel, facts.kernel
    if not set(map(name_of, settings.args)) <= set(kernel.names):
        summary = "these facts do not tell the kernel arguments that the inventory asks for"
        yield Finding("facts.incomplete", summary, blocks=True, unknown=True)
        return
    iommu = _iommu_words(node, kernel)
    wanted = (*settings.args, *iommu)
    added = [*kernel.added_args, *kernel.added_iommu]
    absent = [word for word in wanted if not _in_effect(word, kernel.running, wanted)]
    if settings.iommu and not kernel.iommu_groups:
        finding = _no_groups(kernel, argument_is_due=any(word in absent for word in iommu))
        passes_through = node.hosts_virtual_machines or node.driver.owner == "guest"
        yield replace(finding, impact=Impact.DOWN) if passes_through else finding
    if kernel.configured is None:
        if absent or added:
            summary = "kernel arguments need GRUB or grubby, with an entry for the next kernel"
            yield Finding("kernel.boot_loader", summary, "neither", " ".join(wanted))
        return

    def must_be_added(word: str) -> bool:
        return word in added or not _in_effect(word, kernel.configured or [], wanted)

    fix = SetArguments(
        facts.boot.next,
        tuple(filter(must_be_added, settings.args)),
        tuple(filter(must_be_added, iommu)),
    )
    lacking = [word for word in wanted if not _in_effect(word, kernel.configured, wanted)]
    recorded = (tuple(kernel.added_args), tuple(kernel.added_iommu))
    unwanted = [word for word in added if word not in wanted]
    if lacking or (fix.args, fix.iommu) != recorded or not kernel.durable:
        parts = []
        if lacking:
            parts.append(f"lacks {' '.join(lacking)}")
        if unwanted:
            parts.append(f"still has our {' '.join(unwanted)}")
        summary = f"the next boot {', and '.join(parts)}" if parts else "our arguments have changed"
        yield Finding("kernel.arguments", summary, " ".join(added), " ".join(wanted), fix=fix)
        if absent or {*unwanted} & {*kernel.running}:
            yield Later(
                "reboot with the new kernel arguments",
                Disruption.REBOOT,
                mends=("kernel.arguments_pending",),
            )
        return
    lingering = [w for w in kernel.removed if w in {*kernel.running} - {*kernel.configured}]
    if absent or lingering:
        observed = " ".join([*(f"+{word}" for word in absent), *(f"-{w}" for w in lingering)])
        summary = f"kernel arguments ({observed}) take effect with a reboot"
        pending = Finding("kernel.arguments_pending", summary, observed, "in effect")
        yield reboot.when_safe(node, facts, pending)


def _in_effect(word: str, line: Sequence[str], wanted: Sequence[str]) -> bool:
    """Of two arguments with one name, the later usually wins."""
    namesakes = [other for other in line if name_of(other) == name_of(word)]
    return word in namesakes and namesakes[-1] in wanted


def _iommu_words(node: Node, kernel: KernelFacts) -> tuple[str, ...]:
    added = tuple(kernel.added_iommu)
    if node.kernel.iommu is None:
        words = added
    elif node.kernel.iommu and (added or (kernel.iommu_offered and not kernel.iommu_groups)):
        words = known_arguments.IOMMU_ON.get(kernel.vendor, ())
    else:
        words = ()
    # The inventory's own value for one of these names stands.
    named = {*map(name_of, node.kernel.args)}
    return tuple(word for word in words if name_of(word) not in named)


def _no_groups(kernel: KernelFacts, argument_is_due: bool) -> Finding:
    off = [word for word in kernel.running if word in known_arguments.IOMMU_OFF]
    if argument_is_due and kernel.iommu_offered:
        id, cause = "iommu.off", "the kernel has not been told to use it"
    elif kernel.iommu_offered and off and off != ["intel_iommu=off"]:
        id, cause = (
            "iommu.off",
            f"remove {off[-1]}, which is not ours, from the kernel's arguments",
        )
    else:
        id, cause = "iommu.firmware", _FIRMWARE_ADVICE
    return Finding(id, f"the node has no IOMMU groups: {cause}", "no groups", "groups")
