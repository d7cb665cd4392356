"""The settings that rule out tuning."""

from provisioner.components.component import BrokenRules
from provisioner.components.gpus.usage import why_not_the_hosts
from provisioner.components.node import Node


def broken(node: Node) -> BrokenRules:
    if reason := why_not_the_hosts(node):
        for name in node.tuning.arguments:
            yield f"tuning.{name}", reason
        return
    if node.driver.owner == "host" and not node.persistence:
        for name in node.tuning.needing_persistence:
            yield f"tuning.{name}", "needs persistence: true, or an idle GPU loses it"
    in_mig_mode = [each for each in node.mig if each.enabled and not each.only]
    is_every_gpu = any(each.devices == "all" for each in in_mig_mode)
    if node.tuning.compute_mode == "exclusive_process" and is_every_gpu:
        yield "tuning.compute_mode", "has no effect, since mig puts every GPU in MIG mode"
