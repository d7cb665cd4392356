"""Hold packages, and release holds that are ours."""

from ..modules.package_holds import DOCUMENTATION
from ..plugin_utils.node_action import ChangeAction

from provisioner.components.pins.actions import set_holds


class ActionModule(ChangeAction):
    documentation = DOCUMENTATION
    function = staticmethod(set_holds)
