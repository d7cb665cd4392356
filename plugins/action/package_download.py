"""Download a transaction's packages, and see that they will fit."""

from ..modules.package_download import DOCUMENTATION
from ..plugin_utils.declared import argument_check
from ..plugin_utils.node_action import ChangeAction

from provisioner.components.packages.actions import download

main = argument_check(DOCUMENTATION)


class ActionModule(ChangeAction):
    documentation = DOCUMENTATION
    function = staticmethod(download)
    private = ("network",)
