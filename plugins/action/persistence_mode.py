"""Restart nvidia-persistenced unless every GPU has the wanted mode."""

from ..modules.persistence_mode import DOCUMENTATION
from ..plugin_utils.declared import argument_check
from ..plugin_utils.node_action import ChangeAction

from provisioner.components.persistence.actions import set_mode

main = argument_check(DOCUMENTATION)


class ActionModule(ChangeAction):
    documentation = DOCUMENTATION
    function = staticmethod(set_mode)
