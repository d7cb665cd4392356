"""Read all that the components need to know of a node."""

import json
from typing import Any

from ..modules.probe import DOCUMENTATION
from ..plugin_utils.declared import argument_check
from ..plugin_utils.node_action import NodeAction, Result

from provisioner.remote import bundle, probe

_COMPONENTS = bundle.probing_components()
bundle.packed(probe.__name__)  # once, before Ansible forks a worker for each node

main = argument_check(DOCUMENTATION)


class ActionModule(NodeAction):
    documentation = DOCUMENTATION

    def act(self, arguments: dict[str, Any]) -> Result:
        network = self.private_groups(["network"])
        reply = self.call(probe.collect, {"components": _COMPONENTS, **arguments, **network})
        if "probe" in reply:
            # Ansible walks through a result several times, and this one has thousands of values.
            reply["probe_json"] = json.dumps(reply.pop("probe"))
        return reply
