"""Read all that the components need to know of a node."""

from typing import Any

from ..modules.probe import DOCUMENTATION
from ..plugin_utils.declared import argument_check
from ..plugin_utils.node_action import NodeAction, Result

from provisioner.remote import bundle, probe

_COMPONENTS = bundle.probing_components()

main = argument_check(DOCUMENTATION)


class ActionModule(NodeAction):
    documentation = DOCUMENTATION

    def act(self, arguments: dict[str, Any]) -> Result:
        network = self.private_groups(["network"])
        return self.call(probe.collect, {"components": _COMPONENTS, **arguments, **network})
