"""Ask shim to enroll a key at the next boot."""

from ..modules.mok_request import DOCUMENTATION
from ..plugin_utils.node_action import ChangeAction

from provisioner.components.secure_boot.actions.mok import stage_key


class ActionModule(ChangeAction):
    documentation = DOCUMENTATION
    function = staticmethod(stage_key)
    private = ("mok",)
