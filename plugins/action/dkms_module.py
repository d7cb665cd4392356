"""Build the driver's DKMS module, and prove that it exists."""

from ..modules.dkms_module import DOCUMENTATION
from ..plugin_utils.node_action import ChangeAction

from provisioner.components.driver.actions.build import build_module


class ActionModule(ChangeAction):
    documentation = DOCUMENTATION
    function = staticmethod(build_module)
