"""A reboot for a reason other than the driver, which must not cost the node its GPUs."""

from dataclasses import replace

from provisioner.components.boot.fixes import Reboot
from provisioner.components.facts import Facts
from provisioner.components.node import Node
from provisioner.components.secure_boot import trust
from provisioner.model.finding import Disruption, Finding
from provisioner.model.values import seconds


def when_safe(node: Node, facts: Facts, finding: Finding) -> Finding:
    """The finding, with a reboot as its fix unless the next kernel would load no driver."""
    module = facts.boot.module
    would_load = module and module.version == facts.driver.library and trust.accepts(facts, module)
    if not would_load and node.driver.owner in ("host", "external"):
        summary = f"{finding.summary}, once the next kernel has a module that it will load"
        return replace(finding, summary=summary)
    fix = Reboot(facts.host.boot_id, seconds(node.reboot_timeout), repairs=finding.faults)
    return replace(finding, fix=fix, disruption=Disruption.REBOOT)
