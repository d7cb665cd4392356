"""Each GPU has the inventory's settings now, and will have them after the next boot."""

from collections.abc import Iterator, Mapping
from dataclasses import replace

from provisioner.components.boot import reboot
from provisioner.components.facts import Facts
from provisioner.components.gpus.usage import workloads
from provisioner.components.mig import targets as mig_targets
from provisioner.components.node import Node
from provisioner.components.tuning import targets
from provisioner.components.tuning.facts import GpuSettings, TuningFacts
from provisioner.components.tuning.fixes import (
    GpuValue,
    KeepTuning,
    SetComputeMode,
    SetEcc,
    SetPowerLimit,
    described,
)
from provisioner.model.finding import Disruption, Finding, Impact, Later

_NAMES = {"power_limit": "the power limit", "compute_mode": "the compute mode", "ecc": "ECC"}
Gpus = Mapping[str, GpuSettings]


def assess(node: Node, facts: Facts) -> Iterator[Finding | Later]:
    wanted, tuning = node.tuning.arguments, facts.tuning
    if wanted and not facts.gpus.answering:
        level = Disruption.REBOOT if "ecc" in wanted else Disruption.RESTART
        yield Later("tune the GPUs, if they differ", level, mends=("tuning.*",))
        return
    if tuning is None or (wanted and tuning.gpus is None):
        if wanted:
            summary = "these facts do not tell the GPUs' power limit, ECC mode and compute mode"
            yield Finding("facts.incomplete", summary, blocks=True, unknown=True)
        return
    gpus = tuning.gpus or {}
    answering = [gpu.address for gpu in facts.gpus.answering if gpu.address]
    unread = tuple(address for address in answering if address not in gpus)
    if unread and tuning.gpus is not None:
        summary = f"the settings of GPU {', '.join(unread)} could not be read: {tuning.error}"
        finding = Finding("tuning.unread", summary, "unknown", "read", unknown=True, gpus=unread)
        yield _with_closed_gpus(finding, facts) if "compute_mode" in wanted else finding
        return

    for_the_record: list[GpuValue] = []
    for setting in _NAMES:
        concerned = _concerned(node, facts, setting, gpus)
        if obstacle := _obstacle(node, facts, setting, concerned):
            yield _with_closed_gpus(obstacle, facts) if setting == "compute_mode" else obstacle
            continue
        values = targets.values(setting, wanted.get(setting), concerned, tuning, facts)
        for_the_record += [each for each in values if each.value == each.found]
        if differing := tuple(each for each in values if each.value != each.found):
            yield _differs(facts, setting, differing)
        elif setting in wanted:
            yield from _rival(setting, wanted[setting], tuning)
    yield from _ecc_reboot(node, facts, gpus)
    yield from _next_boot(tuple(for_the_record), tuning)


def _concerned(node: Node, facts: Facts, setting: str, gpus: Gpus) -> Gpus:
    """The driver refuses every change of the compute mode while a GPU is in MIG mode."""
    if setting != "compute_mode":
        return gpus
    in_mig_mode = {gpu.address for gpu in facts.gpus.answering if gpu.mig}
    in_mig_mode |= {gpu for gpu, entry in mig_targets.entries(node, facts).items() if entry.enabled}
    return {address: gpu for address, gpu in gpus.items() if address not in in_mig_mode}


def _obstacle(node: Node, facts: Facts, setting: str, gpus: Gpus) -> Finding | None:
    value = node.tuning.arguments.get(setting)
    if value is None:
        return None
    goal = described(setting, value)
    causes = {address: _why_refused(setting, value, gpu) for address, gpu in gpus.items()}
    if cause := next(filter(None, causes.values()), None):
        refusing = tuple(address for address in causes if causes[address] == cause)
        summary = f"tuning.{setting} cannot be {goal}: GPU {', '.join(refusing)} {cause}"
        return Finding("tuning.unsupported", summary, cause, goal, gpus=refusing)
    is_persistent = all(gpu.persistence is not False for gpu in facts.gpus.answering)
    if setting in node.tuning.needing_persistence and not is_persistent:
        summary = f"{_NAMES[setting]} waits for persistence mode, without which a GPU loses it"
        if node.only_component:
            summary += ": run the role provisioner.gpu.persistence first"
        elif not node.persistence:
            summary += ": set persistence: true"
        return Finding("tuning.needs_persistence", summary, "Disabled", "Enabled")
    return None


def _with_closed_gpus(finding: Finding, facts: Facts) -> Finding:
    """With `tuning.compute_mode` set, no other component reports these GPUs."""
    answering = facts.gpus.answering
    closed = [gpu.address for gpu in answering if gpu.address and gpu.is_prohibited and not gpu.mig]
    if not closed:
        return finding
    outage = f"GPU {', '.join(closed)} is in the compute mode Prohibited, so CUDA refuses it"
    return replace(
        finding,
        summary=f"{finding.summary}; {outage}",
        impact=Impact.DOWN,
        gpus=tuple(sorted({*finding.gpus, *closed})),
    )


def _why_refused(setting: str, value: str, gpu: GpuSettings) -> str | None:
    if gpu.value(setting) is None:
        return "has no such setting"
    least, most = gpu.min_power_limit, gpu.max_power_limit
    if setting != "power_limit" or not (least and most):
        return None
    return None if float(least) <= float(value) <= float(most) else f"takes {least} to {most} W"


def _differs(facts: Facts, setting: str, values: tuple[GpuValue, ...]) -> Finding:
    addresses = tuple(each.gpu for each in values)
    observed = ", ".join(dict.fromkeys(described(setting, each.found) for each in values))
    goal = ", ".join(dict.fromkeys(described(setting, each.value) for each in values))
    verb = "is set to be" if setting == "ecc" else "is"
    summary = f"{_NAMES[setting]} of GPU {', '.join(addresses)} {verb} {observed}, not {goal}"
    if not any(each.is_ours for each in values):
        summary += f" as it was before tuning.{setting} was set"
    if setting == "ecc":
        return Finding("tuning.ecc", summary, observed, goal, fix=SetEcc(values), gpus=addresses)
    if setting == "power_limit":
        fix = SetPowerLimit(values)
        slows_jobs = fix.can_disturb_jobs and workloads(facts)
        return Finding(
            "tuning.power_limit",
            summary,
            observed,
            goal,
            fix=fix,
            disruption=Disruption.RESTART if slows_jobs else Disruption.SAFE,
            gpus=addresses,
        )
    # No job can be using a GPU that CUDA refuses.
    are_closed = [each.found == "PROHIBITED" for each in values]
    return Finding(
        "tuning.compute_mode",
        summary,
        observed,
        goal,
        fix=SetComputeMode(values),
        disruption=Disruption.SAFE if all(are_closed) else Disruption.RESTART,
        impact=Impact.DOWN if any(are_closed) else Impact.DRIFT,
        gpus=addresses,
    )


def _rival(setting: str, wanted: str, tuning: TuningFacts) -> Iterator[Finding]:
    other = tuning.other_setters.get(setting)
    if other and other.value != wanted and tuning.ours.get(setting):
        summary = f"{other.path} sets {_NAMES[setting]} at boot too, and whichever runs last wins"
        yield Finding("tuning.contested", summary, other.path, "one owner", "warning")


def _ecc_reboot(node: Node, facts: Facts, gpus: Gpus) -> Iterator[Finding | Later]:
    value = node.tuning.arguments.get("ecc")
    if value is None or any(gpu.ecc is None for gpu in gpus.values()):
        return
    waiting = tuple(address for address, gpu in gpus.items() if gpu.current_ecc != value)
    goal = described("ecc", value)
    if waiting and any(gpu.ecc != value for gpu in gpus.values()):
        yield Later(f"reboot, to turn ECC {goal}", Disruption.REBOOT, mends=("tuning.ecc_pending",))
    elif waiting:
        summary = f"ECC of GPU {', '.join(waiting)} will be {goal} after a reboot"
        finding = Finding("tuning.ecc_pending", summary, "pending", goal, gpus=waiting)
        yield reboot.when_safe(node, facts, finding)


def _next_boot(values: tuple[GpuValue, ...], tuning: TuningFacts) -> Iterator[Finding]:
    """`values` are those that the GPUs have already, and that are to be recorded or forgotten."""
    fix = KeepTuning(values)
    fleeting = [each for each in values if each.is_ours and each.setting != "ecc"]
    lost = " and ".join(dict.fromkeys(_NAMES[each.setting] for each in fleeting))
    if lost:
        summary = f"a reboot would lose {lost}"
        yield Finding("tuning.next_boot", summary, "lost at boot", "set at boot", fix=fix)
    elif values or (tuning.boot_fault and not tuning.ours):
        summary = "what provisioner kept for a setting of the GPUs is no longer needed"
        yield Finding("tuning.left_over", summary, "kept", "removed", fix=fix)
    elif tuning.boot_fault:
        summary = f"a reboot would lose the GPUs' settings: {tuning.boot_fault}"
        yield Finding("tuning.next_boot", summary, tuning.boot_fault, "set at boot", fix=fix)
