"""Read when the node booted."""

from ..modules.boot_time import DOCUMENTATION
from ..plugin_utils.declared import argument_check
from ..plugin_utils.node_action import NodeAction

from provisioner.components.slurm.actions import boot_time

main = argument_check(DOCUMENTATION)


class ActionModule(NodeAction):
    documentation = DOCUMENTATION
    function = staticmethod(boot_time)
