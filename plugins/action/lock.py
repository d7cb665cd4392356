"""Take the node's lock, or extend it."""

from ..modules.lock import DOCUMENTATION
from ..plugin_utils.declared import argument_check
from ..plugin_utils.node_action import RecordAction

from provisioner.remote.session import lock

main = argument_check(DOCUMENTATION)


class ActionModule(RecordAction):
    documentation = DOCUMENTATION
    function = staticmethod(lock)
    effect = "take the lock"
