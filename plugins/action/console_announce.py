"""Write a line to the node's serial console."""

from ..modules.console_announce import DOCUMENTATION
from ..plugin_utils.declared import argument_check
from ..plugin_utils.node_action import RecordAction

from provisioner.components.secure_boot.actions.serial import announce

main = argument_check(DOCUMENTATION)


class ActionModule(RecordAction):
    documentation = DOCUMENTATION
    function = staticmethod(announce)
    effect = "write to the serial console"
