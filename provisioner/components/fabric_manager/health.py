"""Whether every GPU has joined the fabric, as nvidia-smi reports it."""

from provisioner.components.fabric_manager.facts import FabricManagerFacts
from provisioner.components.gpus.facts import rows
from provisioner.model.finding import Finding


def fabric_fault(
    fabric: FabricManagerFacts, advice: str = "see Fabric Manager's journal"
) -> Finding | None:
    query = fabric.query or {"out": "", "err": "it was not asked"}
    table, others = rows(f"{query['out']}\n{query['err']}")
    if not table:
        summary = f"nvidia-smi does not tell the fabric's state: {'; '.join(others[:2])}"
        return Finding("fabric_manager.unhealthy", summary, "unknown", "Completed", unknown=True)
    # Boards before H100 report neither, and are judged by the unit alone.
    states = {
        row["index"]: ", ".join(row[key] for key in ("fabric.state", "fabric.status") if key in row)
        for row in table
    }
    bad = {
        index: state for index, state in states.items() if state not in ("", "Completed, Success")
    }
    if not bad:
        return None
    observed = "; ".join(f"GPU {index}: {state}" for index, state in bad.items())
    summary = f"not every GPU is in the fabric ({observed}): {advice}"
    return Finding("fabric_manager.unhealthy", summary, observed, "Completed, Success")
