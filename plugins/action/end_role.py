"""Note whether a site's role has left work for a reboot."""

from ..modules.end_role import DOCUMENTATION
from ..plugin_utils.declared import argument_check
from ..plugin_utils.node_action import ChangeAction

from provisioner.components.site.actions import end

main = argument_check(DOCUMENTATION)


class ActionModule(ChangeAction):
    documentation = DOCUMENTATION
    function = staticmethod(end)
    only_if_idle = False  # the role has run, whatever has started since
