"""Give GPUs a power limit, an ECC mode or a compute mode."""

from ..modules.gpu_tuning import DOCUMENTATION
from ..plugin_utils.declared import argument_check
from ..plugin_utils.node_action import ChangeAction

from provisioner.components.tuning.actions.tune import tune

main = argument_check(DOCUMENTATION)


class ActionModule(ChangeAction):
    documentation = DOCUMENTATION
    function = staticmethod(tune)
