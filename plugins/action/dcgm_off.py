"""Stop and disable DCGM's units."""

from ..modules.dcgm_off import DOCUMENTATION
from ..plugin_utils.declared import argument_check
from ..plugin_utils.node_action import ChangeAction

from provisioner.components.passthrough.actions import stop_dcgm

main = argument_check(DOCUMENTATION)


class ActionModule(ChangeAction):
    documentation = DOCUMENTATION
    function = staticmethod(stop_dcgm)
