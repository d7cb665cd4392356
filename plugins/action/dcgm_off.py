"""Stop and disable DCGM's units."""

from ..modules.dcgm_off import DOCUMENTATION
from ..plugin_utils.node_action import ChangeAction

from provisioner.components.passthrough.actions import stop_dcgm


class ActionModule(ChangeAction):
    documentation = DOCUMENTATION
    function = staticmethod(stop_dcgm)
