"""Rebuild an initramfs that would not lead to the installed driver."""

from ..modules.initramfs import DOCUMENTATION
from ..plugin_utils.declared import argument_check
from ..plugin_utils.node_action import ChangeAction

from provisioner.components.boot.actions.initramfs import rebuild_initramfs

main = argument_check(DOCUMENTATION)


class ActionModule(ChangeAction):
    documentation = DOCUMENTATION
    function = staticmethod(rebuild_initramfs)
