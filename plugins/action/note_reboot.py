"""Record the faults of GPUs that the coming reboot is to mend, or would hide."""

from ..modules.note_reboot import DOCUMENTATION
from ..plugin_utils.declared import argument_check
from ..plugin_utils.node_action import ChangeAction

from provisioner.components.health.actions.notes import note_reboot

main = argument_check(DOCUMENTATION)


class ActionModule(ChangeAction):
    documentation = DOCUMENTATION
    function = staticmethod(note_reboot)
