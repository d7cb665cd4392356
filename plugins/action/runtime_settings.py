"""Change a container runtime's configuration so that it works or is as it was."""

from ..modules.runtime_settings import DOCUMENTATION
from ..plugin_utils.declared import argument_check
from ..plugin_utils.merge_action import MergeAction

from provisioner.components.runtime.actions import activate

main = argument_check(DOCUMENTATION)


class ActionModule(MergeAction):
    documentation = DOCUMENTATION
    function = staticmethod(activate)
