"""Have a systemd unit start at boot."""

from ..modules.enabled_unit import DOCUMENTATION
from ..plugin_utils.declared import argument_check
from ..plugin_utils.node_action import ChangeAction

from provisioner.remote.units import enable

main = argument_check(DOCUMENTATION)


class ActionModule(ChangeAction):
    documentation = DOCUMENTATION
    function = staticmethod(enable)
