"""Build the driver's DKMS module, and prove that it exists."""

from ..modules.dkms_module import DOCUMENTATION
from ..plugin_utils.declared import argument_check
from ..plugin_utils.node_action import ChangeAction

from provisioner.components.driver.actions.build import build_module

main = argument_check(DOCUMENTATION)


class ActionModule(ChangeAction):
    documentation = DOCUMENTATION
    function = staticmethod(build_module)
