"""Read the node's journal of passes."""

from ..modules.history import DOCUMENTATION
from ..plugin_utils.declared import argument_check
from ..plugin_utils.node_action import NodeAction

from provisioner.remote.session import history

main = argument_check(DOCUMENTATION)


class ActionModule(NodeAction):
    documentation = DOCUMENTATION
    function = staticmethod(history)
