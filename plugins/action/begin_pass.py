"""Record in the journal that a pass begins."""

from ..modules.begin_pass import DOCUMENTATION
from ..plugin_utils.declared import argument_check
from ..plugin_utils.node_action import RecordAction

from provisioner.remote.session import begin

main = argument_check(DOCUMENTATION)


class ActionModule(RecordAction):
    documentation = DOCUMENTATION
    function = staticmethod(begin)
    effect = "add the pass to the journal"
