"""Release the node's lock, and leave what the run has learnt in the journal."""

from ..modules.unlock import DOCUMENTATION
from ..plugin_utils.declared import argument_check
from ..plugin_utils.node_action import RecordAction

from provisioner.remote.session import unlock

main = argument_check(DOCUMENTATION)


class ActionModule(RecordAction):
    documentation = DOCUMENTATION
    function = staticmethod(unlock)
    effect = "release the lock"
