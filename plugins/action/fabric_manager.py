"""Configure Fabric Manager, start it, and wait for the fabric."""

from ..modules.fabric_manager import DOCUMENTATION
from ..plugin_utils.node_action import ChangeAction

from provisioner.components.fabric_manager.actions import configure


class ActionModule(ChangeAction):
    documentation = DOCUMENTATION
    function = staticmethod(configure)
