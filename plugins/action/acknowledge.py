"""Record that a person has dealt with the GPUs' faults so far."""

from ..modules.acknowledge import DOCUMENTATION
from ..plugin_utils.declared import argument_check
from ..plugin_utils.node_action import RecordAction

from provisioner.components.health.actions.notes import acknowledge

main = argument_check(DOCUMENTATION)


class ActionModule(RecordAction):
    documentation = DOCUMENTATION
    function = staticmethod(acknowledge)
    effect = "record the acknowledgement"
