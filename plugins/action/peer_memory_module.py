"""Load nvidia-peermem, and prove that it is loaded."""

from ..modules.peer_memory_module import DOCUMENTATION
from ..plugin_utils.declared import argument_check
from ..plugin_utils.node_action import ChangeAction

from provisioner.components.peer_memory.actions import load_module

main = argument_check(DOCUMENTATION)


class ActionModule(ChangeAction):
    documentation = DOCUMENTATION
    function = staticmethod(load_module)
