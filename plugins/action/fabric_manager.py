"""Configure Fabric Manager, start it, and wait for the fabric."""

from ..modules.fabric_manager import DOCUMENTATION
from ..plugin_utils.declared import argument_check
from ..plugin_utils.node_action import ChangeAction

from provisioner.components.fabric_manager.actions import configure

main = argument_check(DOCUMENTATION)


class ActionModule(ChangeAction):
    documentation = DOCUMENTATION
    function = staticmethod(configure)
