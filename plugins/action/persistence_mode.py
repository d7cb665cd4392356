"""Restart nvidia-persistenced unless every GPU has the wanted mode."""

from ..modules.persistence_mode import DOCUMENTATION
from ..plugin_utils.node_action import ChangeAction

from provisioner.components.persistence.actions import set_mode


class ActionModule(ChangeAction):
    documentation = DOCUMENTATION
    function = staticmethod(set_mode)
