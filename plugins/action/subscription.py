"""Register with Red Hat, and turn its repositories on."""

from ..modules.subscription import DOCUMENTATION
from ..plugin_utils.declared import argument_check
from ..plugin_utils.node_action import ChangeAction

from provisioner.components.subscription.actions import subscribe

main = argument_check(DOCUMENTATION)


class ActionModule(ChangeAction):
    documentation = DOCUMENTATION
    function = staticmethod(subscribe)
    private = ("credentials", "network")
