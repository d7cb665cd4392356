"""Kernel arguments, and the IOMMU, which is judged by its groups and not by them."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from provisioner.components.boot import reboot
from provisioner.components.boot.probe.command_line import name_of
from provisioner.components.facts import Facts
from provisioner.components.kernel import known_arguments as boot
from provisioner.components.kernel.facts import KernelFacts
from provisioner.components.kernel.fixes import SetArguments
from provisioner.components.node import Node
from provisioner.model.finding import Disruption, Finding, Impact, Later

_FIRMWARE = "turn on VT-d, AMD-Vi or the SMMU in the firmware's setup"


def assess(node: Node, facts: Facts) -> Iterator[Finding | Later]:
    kernel, firmware = node.kernel, facts.kernel
    if not firmware or not {*map(name_of, kernel.args)} <= {*firmware.names}:
        if kernel.args or kernel.iommu:
            summary = "these facts do not tell the kernel arguments that the inventory asks for"
            yield Finding("facts.incomplete", summary, blocks=True, unknown=True)
        return
    iommu = _iommu_words(node, firmware)
    wanted, added = (*kernel.args, *iommu), [*firmware.ours["args"], *firmware.ours["iommu"]]
    absent = [word for word in wanted if not _holds(word, firmware.running, wanted)]
    if kernel.iommu and not firmware.iommu_groups:
        finding = _no_groups(firmware, comes=any(word in absent for word in iommu))
        passes_through = node.hosts_virtual_machines or node.driver.owner == "guest"
        yield replace(finding, impact=Impact.DOWN) if passes_through else finding
    if firmware.configured is None:
        if absent or added:
            summary = "kernel arguments need GRUB or grubby, with an entry for the next kernel"
            yield Finding("kernel.boot_loader", summary, "neither", " ".join(wanted))
        return

    def needs_us(word: str) -> bool:
        return word in added or not _holds(word, firmware.configured or [], wanted)

    fix = SetArguments(
        facts.boot.next, tuple(filter(needs_us, kernel.args)), tuple(filter(needs_us, iommu))
    )
    lacking = [word for word in wanted if not _holds(word, firmware.configured, wanted)]
    recorded = (tuple(firmware.ours["args"]), tuple(firmware.ours["iommu"]))
    spare = [word for word in added if word not in wanted]
    if lacking or (fix.args, fix.iommu) != recorded or not firmware.durable:
        parts = [f"lacks {' '.join(lacking)}"] * bool(lacking)
        parts += [f"still has our {' '.join(spare)}"] * bool(spare)
        summary = f"the next boot {', and '.join(parts)}" if parts else "our arguments have changed"
        yield Finding("kernel.arguments", summary, " ".join(added), " ".join(wanted), fix=fix)
        if absent or {*spare} & {*firmware.running}:
            yield Later("reboot with the new kernel arguments", Disruption.REBOOT)
        return
    lingering = [w for w in firmware.removed if w in {*firmware.running} - {*firmware.configured}]
    if absent or lingering:
        observed = " ".join([*(f"+{word}" for word in absent), *(f"-{w}" for w in lingering)])
        summary = f"kernel arguments ({observed}) take effect with a reboot"
        pending = Finding("kernel.arguments_pending", summary, observed, "in effect")
        yield reboot.when_safe(node, facts, pending)


def _holds(word: str, line: Sequence[str], wanted: Sequence[str]) -> bool:
    """Of two arguments with one name, the later usually wins."""
    namesakes = [other for other in line if name_of(other) == name_of(word)]
    return word in namesakes and namesakes[-1] in wanted


def _iommu_words(node: Node, firmware: KernelFacts) -> tuple[str, ...]:
    ours = tuple(firmware.ours["iommu"])
    if node.kernel.iommu is None:
        words = ours
    elif node.kernel.iommu and (ours or (firmware.iommu_offered and not firmware.iommu_groups)):
        words = boot.IOMMU_ON.get(firmware.vendor, ())
    else:
        words = ()
    # The inventory's own value for one of these names stands.
    named = {*map(name_of, node.kernel.args)}
    return tuple(word for word in words if name_of(word) not in named)


def _no_groups(firmware: KernelFacts, comes: bool) -> Finding:
    off = [word for word in firmware.running if word in boot.IOMMU_OFF]
    if comes and firmware.iommu_offered:
        id, cause = "iommu.off", "the kernel has not been told to use it"
    elif firmware.iommu_offered and off and off != ["intel_iommu=off"]:
        id, cause = "iommu.off", f"remove {off[-1]}, which is not ours, from the kernel's arguments"
    else:
        id, cause = "iommu.firmware", _FIRMWARE
    return Finding(id, f"the node has no IOMMU groups: {cause}", "no groups", "groups")
