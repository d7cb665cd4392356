"""Install or remove our unit that loads nvidia-peermem at boot."""

from ..modules.peer_memory_unit import DOCUMENTATION
from ..plugin_utils.declared import argument_check
from ..plugin_utils.node_action import ChangeAction

from provisioner.components.peer_memory.actions import set_unit

main = argument_check(DOCUMENTATION)


class ActionModule(ChangeAction):
    documentation = DOCUMENTATION
    function = staticmethod(set_unit)
