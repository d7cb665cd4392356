"""Generate CDI specs for the loaded driver."""

from ..modules.cdi_specs import DOCUMENTATION
from ..plugin_utils.declared import argument_check
from ..plugin_utils.node_action import ChangeAction

from provisioner.components.toolkit.actions import write_cdi_specs

main = argument_check(DOCUMENTATION)


class ActionModule(ChangeAction):
    documentation = DOCUMENTATION
    function = staticmethod(write_cdi_specs)
