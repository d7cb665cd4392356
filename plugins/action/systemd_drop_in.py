"""Override the settings of a systemd unit."""

from typing import Any

from ..modules.systemd_drop_in import DOCUMENTATION
from ..plugin_utils.declared import argument_check
from ..plugin_utils.file_action import FileAction
from ..plugin_utils.node_action import Result

main = argument_check(DOCUMENTATION)


class ActionModule(FileAction):
    documentation = DOCUMENTATION

    def act(self, arguments: dict[str, Any]) -> Result:
        path = f"/etc/systemd/system/{arguments['unit']}.d/zz-provisioner.conf"
        return self.write(path, arguments["template"])
