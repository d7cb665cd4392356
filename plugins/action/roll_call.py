"""Ask whether any run holds the node, or has left it out of service."""

from typing import Any

from ..modules.roll_call import DOCUMENTATION
from ..plugin_utils.declared import argument_check
from ..plugin_utils.node_action import NodeAction, Result

from provisioner.remote.session import roll_call

main = argument_check(DOCUMENTATION)


class ActionModule(NodeAction):
    documentation = DOCUMENTATION
    function = staticmethod(roll_call)

    def act(self, arguments: dict[str, Any]) -> Result:
        return super().act({} if self._task.check_mode else arguments)
