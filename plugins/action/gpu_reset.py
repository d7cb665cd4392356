"""Reset GPUs, with NVIDIA's daemons stopped."""

from ..modules.gpu_reset import DOCUMENTATION
from ..plugin_utils.declared import argument_check
from ..plugin_utils.node_action import ChangeAction

from provisioner.components.health.actions.reset import reset

main = argument_check(DOCUMENTATION)


class ActionModule(ChangeAction):
    documentation = DOCUMENTATION
    function = staticmethod(reset)
