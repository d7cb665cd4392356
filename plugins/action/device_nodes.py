"""Load nvidia_uvm and make the device nodes now."""

from ..modules.device_nodes import DOCUMENTATION
from ..plugin_utils.declared import argument_check
from ..plugin_utils.node_action import ChangeAction

from provisioner.components.driver.actions.devices import create_nodes

main = argument_check(DOCUMENTATION)


class ActionModule(ChangeAction):
    documentation = DOCUMENTATION
    function = staticmethod(create_nodes)
