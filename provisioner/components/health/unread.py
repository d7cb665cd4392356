"""What could not be read of the GPUs' health. It is said, so that it is not taken for health."""

from collections.abc import Iterable, Iterator

from provisioner.components.facts import Facts
from provisioner.components.health.facts import HealthFacts
from provisioner.components.health.gpu_report import GpuReport
from provisioner.components.health.smi_faults import unreadable_paths
from provisioner.components.node import Node
from provisioner.model.finding import Finding


def assess(node: Node, facts: Facts, health: HealthFacts) -> Iterator[Finding]:
    """A reading that has failed leaves the node unknown. One that cannot be had is a warning."""
    if failures := list(_failures(node, facts, health)):
        summary = "; ".join(text for text, _ in failures)
        yield Finding(
            "health.unread", summary, "unknown", "a reading", unknown=True, gpus=_gpus(failures)
        )
    if limits := list(_limits(node, facts, health)):
        summary = "; ".join(text for text, _ in limits)
        yield Finding(
            "health.partly_read", summary, "partly read", "a reading", "warning", gpus=_gpus(limits)
        )


# What is unread and why, with the bus addresses of the GPUs that it concerns.
_Gap = tuple[str, list[str]]


def _gpus(gaps: Iterable[_Gap]) -> tuple[str, ...]:
    return tuple(sorted({address for _, addresses in gaps for address in addresses}))


def _about(gpus: Iterable[GpuReport], text: str) -> Iterator[_Gap]:
    if addresses := [gpu.address for gpu in gpus]:
        yield f"GPU {', '.join(addresses)} {text}", addresses


def _failures(node: Node, facts: Facts, health: HealthFacts) -> Iterator[_Gap]:
    if health.log_error:
        yield f"the kernel's log cannot be read, so Xids go unseen: {health.log_error}", []
    # A GPU that does not answer at all has a finding of its own.
    answering = [gpu.address for gpu in facts.gpus.answering if gpu.address]
    if missing := [address for address in answering if not health.gpu(address)]:
        cause = health.smi_error or "it is not listed"
        yield f"`nvidia-smi -q -x` does not describe GPU {', '.join(missing)}: {cause}", missing
    described = [gpu for gpu in health.gpus if gpu.address in answering]
    for gpu in described:
        if paths := unreadable_paths(gpu):
            yield from _about([gpu], f"reports '{gpu.values[paths[0]]}' for {paths[0]}")
    if node.gpus.nvlinks:
        unlisted = (gpu for gpu in described if gpu.active_nvlinks is None and not gpu.is_mig)
        yield from _about(unlisted, "is not listed by `nvidia-smi nvlink -s`")


def _limits(node: Node, facts: Facts, health: HealthFacts) -> Iterator[_Gap]:
    if facts.driver.loaded and not facts.driver.has_smi and node.driver.owner == "operator":
        addresses = [gpu.address for gpu in facts.gpus.pci]
        yield "the host has no nvidia-smi, so only the kernel's log tells of the GPUs", addresses
    if health.log_gap and facts.driver.loaded and not health.log_error:
        yield f"the start of this boot's kernel log is lost: {health.log_gap}", []
    hiding = (gpu for gpu in health.gpus if gpu.is_mig and not _tells_remaps(gpu))
    yield from _about(hiding, "is in MIG mode, which hides row remaps")
    without_ecc = (gpu for gpu in health.gpus if gpu.ecc_mode == "Disabled")
    yield from _about(without_ecc, "has ECC off, so memory errors go unseen")
    if wanted := node.gpus.pcie_width:
        narrow = (
            gpu for gpu in health.gpus if gpu.is_saving_power and gpu.is_narrower_than(wanted)
        )
        yield from _about(narrow, f"is idle, which may be why its link is below x{wanted}")
        silent = (gpu for gpu in health.gpus if gpu.pcie_width is None)
        yield from _about(silent, "does not tell its link's width")


def _tells_remaps(gpu: GpuReport) -> bool:
    return gpu.value("remapped_rows/remapped_row_failure") is not None
