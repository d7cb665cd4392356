"""Renew the lock, and record what is owed to a node that leaves service."""

from ..modules.note_turn import DOCUMENTATION
from ..plugin_utils.declared import argument_check
from ..plugin_utils.node_action import RecordAction

from provisioner.remote.session import note

main = argument_check(DOCUMENTATION)


class ActionModule(RecordAction):
    documentation = DOCUMENTATION
    function = staticmethod(note)
    effect = "renew the lock, and record the turn"
