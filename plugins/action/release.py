"""Remove what this tool has added to the node."""

from ..modules.release import DOCUMENTATION
from ..plugin_utils.declared import argument_check
from ..plugin_utils.node_action import RecordAction

from provisioner.components.release.actions.removal import release

main = argument_check(DOCUMENTATION)


class ActionModule(RecordAction):
    documentation = DOCUMENTATION
    function = staticmethod(release)
    effect = "release the node"
