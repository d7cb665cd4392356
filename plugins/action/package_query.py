"""Ask apt or dnf what is on offer, and what a request would do."""

from ..modules.package_query import DOCUMENTATION
from ..plugin_utils.declared import argument_check
from ..plugin_utils.node_action import NodeAction

from provisioner.packaging.node.questions import answer

main = argument_check(DOCUMENTATION)


class ActionModule(NodeAction):
    documentation = DOCUMENTATION
    function = staticmethod(answer)
    private = ("network",)
