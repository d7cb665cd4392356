"""A GPU that answers can still be in a mode in which CUDA gets no device."""

from collections.abc import Iterator

from provisioner.components.finding import Finding
from provisioner.facts.model import Facts, Gpu
from provisioner.inventory.model import Node


def assess(node: Node, facts: Facts) -> Iterator[Finding]:
    yield from _mig(node, facts)
    if closed := [gpu for gpu in facts.smi.gpus if gpu.is_prohibited]:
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
    instances = facts.smi.mig_instances
    if instances is None:
        return
    in_mig_mode = [gpu for gpu in facts.smi.gpus if gpu.mig]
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
