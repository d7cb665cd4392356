"""Slurm's idea of the node is right, and the node is drained before it is disrupted."""

from collections import Counter
from collections.abc import Iterator

from provisioner.components.facts import Facts
from provisioner.components.node import Node
from provisioner.components.slurm import gres
from provisioner.components.slurm.facts import SlurmFacts
from provisioner.model.finding import Finding


def assess(node: Node, facts: Facts) -> Iterator[Finding]:
    slurm = facts.slurm
    if slurm is None:
        return
    yield from _draining(node, slurm)
    if slurm.error:
        summary = f"Slurm's GRES were not compared with the GPUs: {slurm.error}"
        yield Finding("slurm.unverified", summary, "unknown", severity="warning")
    else:
        yield from _gres(slurm, facts)


def _draining(node: Node, slurm: SlurmFacts) -> Iterator[Finding]:
    if node.slurm:
        name = node.slurm.name_of(node.name)
        if slurm.names and name not in slurm.names:
            own = slurm.names[0]
            summary = (
                f"Slurm calls this node {own}, so draining {name} would not protect its jobs: "
                f"set slurm.node_name to {own}"
            )
            # A slurmd that is not running may be one that is started with another name.
            if slurm.is_running:
                yield Finding("slurm.node_name", summary, own, name, blocks=True)
            else:
                yield Finding("slurm.node_name", summary, own, name, severity="warning")
    elif slurm.is_running and not (node.has_before_hook or node.is_from_playbook):
        summary = (
            "slurmd runs, but nothing drains the node before it is disrupted: set `slurm`, or "
            "rollout.hooks.before"
        )
        yield Finding("slurm.not_drained", summary, "no drain", "a drain", severity="warning")


def _gres(slurm: SlurmFacts, facts: Facts) -> Iterator[Finding]:
    devices = gres.usable_devices(facts.gpus)
    if devices is None:
        return
    expected = gres.as_gres(slurm.gpus)
    present = gres.as_gres(Counter(device.type for device in devices))
    comparison = f"Slurm expects {expected}, and the node has {present}"
    if reason := gres.shortfall(slurm.gpus, slurm.gres_conf, devices):
        yield Finding("slurm.gres", f"{comparison}: {reason}", present, expected)
    elif unused := len(devices) - sum(slurm.gpus.values()):
        summary = f"{comparison}: no job can ask for {unused} of them"
        yield Finding("slurm.unused_gpus", summary, present, expected, severity="warning")
