"""Pause a node, or resume it."""

from ..modules.pause import DOCUMENTATION
from ..plugin_utils.declared import argument_check
from ..plugin_utils.node_action import RecordAction

from provisioner.remote.session import pause

main = argument_check(DOCUMENTATION)


class ActionModule(RecordAction):
    documentation = DOCUMENTATION
    function = staticmethod(pause)
    effect = "record the pause, or its end"
