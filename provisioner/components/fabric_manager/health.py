"""Whether every GPU has joined the fabric, as nvidia-smi reports it."""

from provisioner.components.fabric_manager.facts import FabricManagerFacts
from provisioner.model.finding import Finding


def fabric_fault(
    fabric: FabricManagerFacts, advice: str = "see Fabric Manager's journal"
) -> Finding | None:
    if not fabric.states:
        summary = f"nvidia-smi does not tell the fabric's state: {fabric.error}"
        return Finding("fabric_manager.unhealthy", summary, "unknown", "Completed", unknown=True)
    # Boards before H100 report neither, and are judged by the unit alone.
    bad = {
        index: state
        for index, state in fabric.states.items()
        if state not in ("", "Completed, Success")
    }
    if not bad:
        return None
    observed = "; ".join(f"GPU {index}: {state}" for index, state in bad.items())
    summary = f"not every GPU is in the fabric ({observed}): {advice}"
    return Finding("fabric_manager.unhealthy", summary, observed, "Completed, Success")
