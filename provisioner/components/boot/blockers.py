"""What would keep the driver from the GPUs at the next boot, and is for a person to remove.

These are other people's settings and files. No reboot can help while one of them holds.
"""

import re
from collections.abc import Iterator

from provisioner.catalog import gpus
from provisioner.components import advice
from provisioner.components.boot.probe.next_boot import DEBIAN_NAMES
from provisioner.components.facts import Facts
from provisioner.components.node import Node
from provisioner.model.finding import Finding, Impact
from provisioner.packaging.versions import satisfies
from provisioner.remote import modprobe


def assess(node: Node, facts: Facts) -> Iterator[Finding]:
    if node.driver.owner != "guest":
        yield from _claimed(node, facts)
    if node.driver.owner in ("host", "external"):
        yield from _blocked(facts)
        yield from _firmware(node, facts)


def _impact(facts: Facts) -> Impact:
    return Impact.AT_RISK if facts.gpus.answering else Impact.DOWN


def uvm_blocks(facts: Facts) -> list[str]:
    """What keeps nvidia_uvm from loading. A blacklist does not, since it is loaded by name."""
    setup = facts.boot.setup
    rules = [rule for rule in setup.blocking_rules("nvidia_uvm") if rule.kind != "blacklist"]
    words = setup.blocking_arguments("nvidia_uvm")
    return [
        *(rule.quoted for rule in rules),
        *(f"the kernel argument {word}" for word in words if word.startswith("module_blacklist")),
    ]


def _blocked(facts: Facts) -> Iterator[Finding]:
    setup = facts.boot.setup
    causes = []
    for name in ["nvidia", *sorted(setup.modules.intersection(DEBIAN_NAMES))]:
        causes += [rule.quoted for rule in setup.blocking_rules(name)]
        causes += [f"the kernel argument {word}" for word in setup.blocking_arguments(name)]
    module = "nvidia"
    impact = _impact(facts)
    if not causes:
        module = "nvidia_uvm"
        causes = uvm_blocks(facts)
    if causes:
        summary = advice.with_evidence(f"{module} is kept from loading at boot; remove:", causes)
        yield Finding(
            "driver.blocked", summary, causes[0], "no such rule", impact=impact, forbids_reboot=True
        )


def names_gpu(options: str, device: int) -> bool:
    """Whether a stub driver's options give it the GPUs of this device id."""
    return bool(re.search(rf"ids=\S*\b10de:({device:04x}|ffffffff)\b", options, re.IGNORECASE))


def _claimed(node: Node, facts: Facts) -> Iterator[Finding]:
    """A stub driver that is given a GPU's id or address binds it before NVIDIA's can."""
    if node.hosts_virtual_machines:
        return
    setup = facts.boot.setup
    settings = {rule.quoted: rule.value for rule in modprobe.claims(setup.rules)}
    settings |= {f"the kernel argument {word}": word for word in setup.arguments}
    causes, addresses = {}, {}
    for gpu in facts.gpus.pci:
        found = [place for place, value in settings.items() if names_gpu(value, gpu.device)]
        for path, driver in setup.overrides.items():
            if path.endswith(gpu.address) and driver != "nvidia":
                found.append(f"{path}: {driver}")
        if found:
            causes.update(dict.fromkeys(found))
            addresses[gpu.address] = gpu.driver
    if addresses:
        are_taken = any(name not in ("", "nvidia") for name in addresses.values())
        summary = f"GPU {', '.join(addresses)} goes to another driver at boot; remove:"
        yield Finding(
            "kernel.gpu_claimed",
            advice.with_evidence(summary, causes),
            next(iter(causes)),
            "no such setting",
            impact=Impact.DOWN if are_taken else Impact.AT_RISK,
            gpus=tuple(addresses),
            forbids_reboot=True,
        )


def _firmware(node: Node, facts: Facts) -> Iterator[Finding]:
    module = facts.boot.module
    if not module:
        return
    # The proprietary module can usually do without the GPU's system processor.
    has_failed = facts.driver.loaded and not facts.gpus.answering
    if module.flavor != "open" and not has_failed:
        return
    needed = {"gsp.bin", *(gpus.firmware_file(gpu.device) for gpu in facts.gpus.pci)}
    for path, package in facts.boot.setup.missing_firmware.items():
        if path.rpartition("/")[2] in needed:
            summary = (
                f"{path} is missing, and the driver starts no GPU without it: "
                + advice.reinstall(facts, package, "the driver's firmware package")
            )
            # Another version of the driver brings its own firmware.
            stays = not node.driver.version or satisfies(module.version, node.driver.version)
            yield Finding(
                "driver.firmware",
                advice.with_evidence(summary, facts.gpus.smi.kernel_log),
                "missing",
                path,
                impact=_impact(facts),
                forbids_reboot=stays,
            )
