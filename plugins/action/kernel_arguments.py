"""Set our kernel arguments, and leave everyone else's."""

from ..modules.kernel_arguments import DOCUMENTATION
from ..plugin_utils.declared import argument_check
from ..plugin_utils.node_action import ChangeAction

from provisioner.components.kernel.actions import set_arguments

main = argument_check(DOCUMENTATION)


class ActionModule(ChangeAction):
    documentation = DOCUMENTATION
    function = staticmethod(set_arguments)
