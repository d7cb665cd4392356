"""The top of the ladder: a GPU is handed to a person, with what a vendor's ticket needs."""

from collections.abc import Iterator, Sequence
from dataclasses import asdict
from typing import Any

from provisioner.components.facts import Facts
from provisioner.components.health import log_faults
from provisioner.components.health.facts import HealthFacts
from provisioner.components.health.fault import Fault, Remedy
from provisioner.components.health.history import Referral, Repair, shown_time
from provisioner.components.health.ladder import gpus_concerned, repairs_of
from provisioner.components.node import Node
from provisioner.model.finding import Finding, Impact


def referral(faults: Sequence[Fault], reason: str, facts: Facts, health: HealthFacts) -> Referral:
    """For one device, on the strength of its worst fault. `reason` says why the ladder ended."""
    worst = max(faults, key=lambda fault: (fault.impact, fault.remedy is Remedy.SERVICE))
    device = "NVSwitch" if worst.is_of_switch else "GPU"
    reason = reason or "no repair here can mend that"
    lines = [
        f"{device} {worst.key.gpu} needs service: it has {worst.meaning}, and {reason}. Open a "
        "ticket with the lines below, and `acknowledge` it once it is mended",
        _identity(worst, facts, health),
        worst.evidence,
    ]
    tried = ", ".join(map(_described, repairs_of(worst, health)))
    lines.append(f"tried: {tried or 'nothing'}")
    lines.append("attach what `sudo nvidia-bug-report.sh` writes, from before any further reboot")
    is_down = any(fault.impact is Impact.DOWN for fault in faults)
    return Referral(worst.key, worst.id, gpus_concerned([worst], facts), is_down, "\n".join(lines))


def standing(node: Node, health: HealthFacts) -> Iterator[Referral]:
    """Those in the journal, unless their GPU has been replaced, or their fault is now ignored."""
    for each in health.history.referrals:
        is_same_gpu = each.key.is_of(each.key.gpu, health.serial_of(each.key.gpu))
        is_ignored = each.finding in node.health.ignore or log_faults.is_ignored(
            node, each.key.signal
        )
        if is_same_gpu and not is_ignored:
            yield each


def finding(referred: Referral) -> Finding:
    return Finding(
        "health.service",
        referred.text,
        f"{referred.key.gpu}: {referred.key.signal}",
        "service",
        impact=Impact.DOWN if referred.is_down else Impact.AT_RISK,
        gpus=referred.gpus,
        faults=(referred.key,),
    )


def as_stored(referred: Referral, health: HealthFacts) -> dict[str, Any]:
    return {
        **asdict(referred.key),
        "finding": referred.finding,
        "gpus": list(referred.gpus),
        "is_down": referred.is_down,
        "text": referred.text,
        "after": health.history.last_acknowledgement,
    }


def _described(repair: Repair) -> str:
    text = f"{repair.action} at {shown_time(repair.when)}"
    return f"{text} (failed: {repair.error})" if repair.error else text


def _identity(fault: Fault, facts: Facts, health: HealthFacts) -> str:
    gpu = health.gpu(fault.key.gpu)
    parts = {
        "model": gpu and gpu.name,
        "board": gpu and gpu.board,
        "serial": fault.key.serial or "unknown",
        "UUID": gpu and gpu.uuid,
        "VBIOS": gpu and gpu.vbios,
        "driver": facts.driver.loaded and facts.driver.loaded.version,
        "system": facts.host.os,
    }
    return ", ".join(f"{name} {value}" for name, value in parts.items() if value)
