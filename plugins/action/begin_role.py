"""Keep the run's lock for as long as a site's role may take."""

from typing import Any

from ..modules.begin_role import DOCUMENTATION
from ..plugin_utils.declared import argument_check
from ..plugin_utils.node_action import ChangeAction, Result

from provisioner.components.site.actions import begin

main = argument_check(DOCUMENTATION)


class ActionModule(ChangeAction):
    documentation = DOCUMENTATION

    def act(self, arguments: dict[str, Any]) -> Result:
        return self.change(begin, arguments | {"run": self.token})
