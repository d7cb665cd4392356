"""Wait until a node that has booted can be judged."""

from ..modules.settled_boot import DOCUMENTATION
from ..plugin_utils.declared import argument_check
from ..plugin_utils.node_action import ChangeAction

from provisioner.components.boot.actions.reboot import settle

main = argument_check(DOCUMENTATION)


class ActionModule(ChangeAction):
    documentation = DOCUMENTATION
    function = staticmethod(settle)
    only_if_idle = False  # it only waits, and jobs may start as soon as the node is up
