"""Wait for package work that outlived its run."""

from ..modules.await_work import DOCUMENTATION
from ..plugin_utils.declared import argument_check
from ..plugin_utils.node_action import NodeAction

from provisioner.remote.session import await_work

main = argument_check(DOCUMENTATION)


class ActionModule(NodeAction):
    documentation = DOCUMENTATION
    function = staticmethod(await_work)
