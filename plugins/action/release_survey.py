"""Say what a release would remove from the node."""

from ..modules.release_survey import DOCUMENTATION
from ..plugin_utils.declared import argument_check
from ..plugin_utils.node_action import NodeAction

from provisioner.components.release.actions.survey import survey

main = argument_check(DOCUMENTATION)


class ActionModule(NodeAction):
    documentation = DOCUMENTATION
    function = staticmethod(survey)
