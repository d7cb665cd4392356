"""A GPU that answers can still be in a mode in which CUDA gets no device."""

from collections.abc import Iterator

from provisioner.catalog.gpus import architecture
from provisioner.components.facts import Facts
from provisioner.components.gpus.facts import Gpu
from provisioner.components.mig import targets
from provisioner.components.node import Node
from provisioner.model.finding import Finding


def assess(node: Node, facts: Facts) -> Iterator[Finding]:
    yield from _mig(node, facts)
    closed = [gpu for gpu in facts.gpus.answering if gpu.is_prohibited]
    if node.tuning.compute_mode and node.only_component is None:
        # That setting repairs all but those in MIG mode.
        closed = [gpu for gpu in closed if gpu.mig]
    if closed:
        indexes = ",".join(str(gpu.index) for gpu in closed)
        summary = (
            f"GPU {_named(closed)} is in the compute mode Prohibited, so CUDA refuses it: "
            f"run `nvidia-smi -i {indexes} -c DEFAULT`"
        )
        yield Finding("gpus.prohibited", summary, "Prohibited", "Default", gpus=_addresses(closed))


def _addresses(gpus: list[Gpu]) -> tuple[str, ...]:
    return tuple(gpu.address for gpu in gpus if gpu.address)


def _named(gpus: list[Gpu]) -> str:
    return ", ".join(gpu.address or str(gpu.index) for gpu in gpus)


def _mig(node: Node, facts: Facts) -> Iterator[Finding]:
    instances = facts.gpus.smi.mig_instances
    if instances is None:
        return
    looked_after = targets.looked_after(node, facts)
    in_mig_mode = [g for g in facts.gpus.answering if g.mig and g.address not in looked_after]
    if unlisted := [gpu for gpu in in_mig_mode if gpu.index not in instances]:
        summary = f"GPU {_named(unlisted)} is in MIG mode, and `nvidia-smi -L` does not list it"
        yield Finding("mig.no_instances", summary, "unknown", "instances", unknown=True)
    elif empty := [gpu for gpu in in_mig_mode if not instances[gpu.index]]:
        indexes = ",".join(str(gpu.index) for gpu in empty)
        if node.kubernetes.mig_layout:
            cure = "the Operator's mig-manager has yet to create them: see `cluster check`"
        else:
            cure = (
                f"create instances with `nvidia-smi mig -i {indexes} -cgi PROFILE -C`, "
                f"or turn MIG off with `nvidia-smi -i {indexes} -mig 0`"
            )
        summary = f"GPU {_named(empty)} is in MIG mode with no instances, so CUDA sees none; {cure}"
        yield Finding("mig.no_instances", summary, "none", "instances", gpus=_addresses(empty))
    elif in_mig_mode and _mode_outlasts_reboots(facts) and not _has_maker(node, facts):
        summary = (
            f"nothing was found that makes the MIG instances of GPU {_named(in_mig_mode)} "
            "again after a reboot"
        )
        addresses = _addresses(in_mig_mode)
        yield Finding("mig.next_boot", summary, "by hand", "at boot", "warning", gpus=addresses)


def _mode_outlasts_reboots(facts: Facts) -> bool:
    """Later generations lose the mode with the instances, and come back as whole GPUs."""
    return any(architecture(gpu.device).name == "Ampere" for gpu in facts.gpus.pci)


def _has_maker(node: Node, facts: Facts) -> bool:
    """Beside a kubelet, an Operator's mig-manager or a DRA driver may well be the one."""
    is_in_cluster = node.kubernetes.mig_layout or facts.runtime.kubelet_endpoint is not None
    # Ours is judged by its own component, which a role that is used alone may leave out.
    has_ours = node.only_component is not None and facts.mig is not None and facts.mig.ours
    return bool(facts.gpus.smi.mig_maker or is_in_cluster or has_ours)
