"""The setting that describes a node on which nvidia-peermem was set up by hand."""

from provisioner.components.facts import Facts


def settings(facts: Facts) -> dict[str, object]:
    found = facts.peer_memory
    is_set_up = found and found.is_loaded and found.loader and facts.driver.library
    return {"peer_memory": True} if is_set_up else {}
