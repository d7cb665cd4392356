"""Remove our unit that loads nvidia-peermem at boot."""

from ..modules.peer_memory_off import DOCUMENTATION
from ..plugin_utils.declared import argument_check
from ..plugin_utils.node_action import ChangeAction

from provisioner.components.peer_memory.actions import remove_unit

main = argument_check(DOCUMENTATION)


class ActionModule(ChangeAction):
    documentation = DOCUMENTATION
    function = staticmethod(remove_unit)
