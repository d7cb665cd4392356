"""Register with Red Hat, and turn its repositories on."""

from ..modules.subscription import DOCUMENTATION
from ..plugin_utils.node_action import ChangeAction

from provisioner.components.subscription.actions import subscribe


class ActionModule(ChangeAction):
    documentation = DOCUMENTATION
    function = staticmethod(subscribe)
    private = ("credentials", "network")
