"""The hardware against the inventory's expectations. None of this can be repaired from here."""

import re
from collections import Counter
from collections.abc import Iterator
from itertools import permutations

from provisioner.catalog import gpus as catalog
from provisioner.components import advice
from provisioner.components.facts import Facts
from provisioner.components.gpus.usage import on_host
from provisioner.components.node import Node
from provisioner.model.finding import Finding, Impact
from provisioner.packaging.versions import numbers


def assess(node: Node, facts: Facts) -> Iterator[Finding]:
    if facts.gpus.smi.hung:
        summary = (
            f"{facts.gpus.smi.error}: a GPU or the driver is wedged, see the node's kernel log"
        )
        summary = advice.with_evidence(summary, facts.gpus.smi.kernel_log)
        yield Finding(
            "gpus.hung",
            summary,
            "no answer",
            "an answer",
            blocks=True,
            unknown=True,
            impact=Impact.DOWN,
        )
    wanted = node.gpus
    yield from _presence(node, facts)
    yield from _models(node, facts)
    if facts.gpus.answering:
        yield from _minimums(node, facts)
        if node.gpus.peer_to_peer:
            yield from _peer_to_peer(facts)
    elif node.driver.owner in ("operator", "guest") and (
        wanted.min_cuda or wanted.min_compute_capability or wanted.peer_to_peer
    ):
        summary = "the host has no nvidia-smi, so only the GPUs' count and model are checked"
        yield Finding("gpus.unverified", summary, "unknown", "", severity="warning")


def _presence(node: Node, facts: Facts) -> Iterator[Finding]:
    found = len(facts.gpus.pci)
    wanted = node.gpus.count
    if wanted and found != wanted:
        cause = "a hardware fault, not repairable from here" if found < wanted else "fix gpus.count"
        impact = Impact.DOWN if found < wanted else Impact.DRIFT
        summary = f"{found} of {wanted} GPUs on the PCI bus: {cause}"
        yield Finding("gpus.count", summary, str(found), str(wanted), impact=impact)
    elif not wanted:
        yield from _gone(facts)
    too_few = (
        len(facts.gpus.answering) < on_host(node, facts) and not facts.boot.setup.rivals_loaded
    )
    addresses = tuple(gpu.address for gpu in facts.gpus.pci if not gpu.on_bus)
    if addresses:
        fallen = ", ".join(addresses)
        summary = f"GPU {fallen} has fallen off the bus: power-cycle the node, then check the GPU"
        summary = advice.with_evidence(summary, facts.gpus.smi.kernel_log)
        # A guest's crash does this to a healthy GPU, which has a finding of its own.
        if node.driver.owner != "guest":
            yield Finding("gpus.off_bus", summary, fallen, "every GPU on the bus", gpus=addresses)
    elif facts.gpus.answering and (facts.gpus.smi.failed or too_few):
        answering = {gpu.address for gpu in facts.gpus.answering}
        silent = tuple(gpu.address for gpu in facts.gpus.pci if gpu.address not in answering)
        cause = facts.gpus.smi.error or f"{', '.join(silent)} may be bound to another driver"
        count = str(len(facts.gpus.answering))
        summary = f"{count} of {found} GPUs answer: {cause}"
        summary = advice.with_evidence(summary, facts.gpus.smi.kernel_log)
        yield Finding("gpus.lost", summary, count, str(found), gpus=silent)


def _gone(facts: Facts) -> Iterator[Finding]:
    """A GPU that is dead at power-on is not on the bus at all, and the rest look healthy."""
    present = [gpu.address for gpu in facts.gpus.pci]
    before = facts.host.journal.gpus
    device = facts.gpus.pci[0].device
    found = len(present)
    on_board = catalog.on_baseboard(device, found, facts.gpus.nvswitches, facts.gpus.nvlink5) or 0
    gone = tuple(address for address in before if address not in present)
    if len(before) > found:
        wanted = len(before)
        reason = f"it has had {len(before)}"
        # The loss of one device can renumber the rest.
        if len(gone) == wanted - found:
            reason += f", and {', '.join(gone)} has gone"
        else:
            gone = ()
    elif on_board > found:
        wanted = on_board
        reason = f"its baseboard carries {on_board}"
        gone = ()
    else:
        return
    summary = (
        f"{found} GPUs are on the PCI bus, but {reason}: power-cycle the node, then check the "
        f"hardware. If {found} is right, set gpus.count"
    )
    yield Finding("gpus.missing", summary, str(found), str(wanted), gpus=gone)


def _words(text: str) -> str:
    """With a space around each word, so that `A10` is not found in `A100`."""
    return f" {' '.join(re.findall('[a-z0-9]+', text.lower()))} "


def _models(node: Node, facts: Facts) -> Iterator[Finding]:
    reported = [gpu.name for gpu in facts.gpus.answering if gpu.name]
    names = reported or [catalog.name_without_driver(gpu.device) for gpu in facts.gpus.pci]
    observed = ", ".join(f"{count} x {name}" for name, count in sorted(Counter(names).items()))
    if len(set(names)) > 1:
        summary = f"has several kinds of GPU ({observed}), which Kubernetes cannot tell apart"
        yield Finding("gpus.mixed", summary, observed, "one kind", severity="warning")
    model = node.gpus.model
    if not model:
        return
    if reported:
        wrong = any(_words(model) not in _words(name) for name in reported)
    else:
        # The id gives only the short name, so `A100 80GB` must pass until the driver can tell.
        known = [_words(name) for gpu in facts.gpus.pci if (name := catalog.model(gpu.device))]
        named = any(_words(name) in _words(model) for name in catalog.MODELS)
        wrong = named and any(name not in _words(model) for name in known)
    if wrong:
        yield Finding("gpus.model", f"has {observed}, not {model}", observed, model)


def _minimums(node: Node, facts: Facts) -> Iterator[Finding]:
    capabilities = [gpu.compute_capability or "" for gpu in facts.gpus.answering]
    for id, what, minimum, observed in (
        ("gpus.cuda", "the driver's CUDA version", node.gpus.min_cuda, facts.gpus.smi.cuda),
        (
            "gpus.compute_capability",
            "the lowest compute capability",
            node.gpus.min_compute_capability,
            min(capabilities, key=numbers),
        ),
    ):
        if minimum and not observed:
            yield Finding(id, f"nvidia-smi does not tell {what}", "unknown", minimum, unknown=True)
        elif minimum and observed and numbers(observed) < numbers(minimum):
            yield Finding(id, f"{what} is {observed}, below {minimum}", observed, minimum)


def _peer_to_peer(facts: Facts) -> Iterator[Finding]:
    # A GPU in MIG mode has no peer-to-peer path by design.
    pairs = list(permutations([gpu.index for gpu in facts.gpus.answering if not gpu.mig], 2))
    matrix = facts.gpus.smi.peer_to_peer
    if pairs and matrix is None:
        summary = "the peer-to-peer paths could not be read"
        yield Finding("gpus.peer_to_peer", summary, "unknown", "OK", unknown=True)
        return
    bad = {tuple(sorted(pair)) for pair in pairs if matrix and matrix.get(pair) != "OK"}
    if bad:
        observed = ", ".join(f"{a}-{b}" for a, b in sorted(bad))
        summary = f"no peer-to-peer path between GPUs {observed}: tensor parallelism suffers"
        yield Finding("gpus.peer_to_peer", summary, observed, "OK for every pair")
