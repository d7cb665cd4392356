"""Have a systemd unit start at boot."""

from ..modules.enabled_unit import DOCUMENTATION
from ..plugin_utils.node_action import ChangeAction

from provisioner.remote.units import enable


class ActionModule(ChangeAction):
    documentation = DOCUMENTATION
    function = staticmethod(enable)
