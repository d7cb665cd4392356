"""Give DKMS a key to sign modules with."""

from ..modules.signing_key import DOCUMENTATION
from ..plugin_utils.declared import argument_check
from ..plugin_utils.node_action import ChangeAction

from provisioner.components.secure_boot.actions.signing import set_signing_key

main = argument_check(DOCUMENTATION)


class ActionModule(ChangeAction):
    documentation = DOCUMENTATION
    function = staticmethod(set_signing_key)
    private = ("signing_key",)
