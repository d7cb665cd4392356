"""Ask shim to enroll a key at the next boot."""

from ..modules.mok_request import DOCUMENTATION
from ..plugin_utils.declared import argument_check
from ..plugin_utils.node_action import ChangeAction

from provisioner.components.secure_boot.actions.mok import stage_key

main = argument_check(DOCUMENTATION)


class ActionModule(ChangeAction):
    documentation = DOCUMENTATION
    function = staticmethod(stage_key)
    private = ("mok",)
