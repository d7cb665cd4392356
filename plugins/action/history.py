"""Read the node's journal of passes."""

from ..modules.history import DOCUMENTATION
from ..plugin_utils.node_action import NodeAction

from provisioner.remote.session import history


class ActionModule(NodeAction):
    documentation = DOCUMENTATION
    function = staticmethod(history)
