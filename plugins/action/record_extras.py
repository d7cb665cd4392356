"""Record which packages of the driver's extras are ours."""

from ..modules.record_extras import DOCUMENTATION
from ..plugin_utils.declared import argument_check
from ..plugin_utils.node_action import ChangeAction

from provisioner.components.driver_extras.actions import record_extras

main = argument_check(DOCUMENTATION)


class ActionModule(ChangeAction):
    documentation = DOCUMENTATION
    function = staticmethod(record_extras)
