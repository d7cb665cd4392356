"""Write our repository files and their signing keys."""

from ..modules.repository_files import DOCUMENTATION
from ..plugin_utils.declared import argument_check
from ..plugin_utils.node_action import ChangeAction

from provisioner.components.repositories.actions import write_sources

main = argument_check(DOCUMENTATION)


class ActionModule(ChangeAction):
    documentation = DOCUMENTATION
    function = staticmethod(write_sources)
    private = ("network",)
