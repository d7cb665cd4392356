"""Record in the journal that a pass has ended."""

from ..modules.finish_pass import DOCUMENTATION
from ..plugin_utils.declared import argument_check
from ..plugin_utils.node_action import RecordAction

from provisioner.remote.session import finish

main = argument_check(DOCUMENTATION)


class ActionModule(RecordAction):
    documentation = DOCUMENTATION
    function = staticmethod(finish)
    effect = "mark the pass as done"
