"""Run one solved package transaction."""

from typing import Any

from ..modules.package_transaction import DOCUMENTATION
from ..plugin_utils.declared import argument_check
from ..plugin_utils.node_action import ChangeAction, Result

from provisioner.components.packages.actions import transact

main = argument_check(DOCUMENTATION)


class ActionModule(ChangeAction):
    documentation = DOCUMENTATION
    function = staticmethod(transact)
    private = ("network",)

    def act(self, arguments: dict[str, Any]) -> Result:
        # The transaction may wait for the package manager, so it looks at the GPUs again itself.
        return super().act(arguments | {"only_if_idle": self.only_if_idle})
