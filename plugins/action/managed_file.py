"""Write or remove a file that is wholly ours."""

from typing import Any

from ansible.errors import AnsibleActionFail

from ..modules.managed_file import DOCUMENTATION
from ..plugin_utils.declared import argument_check
from ..plugin_utils.file_action import FileAction
from ..plugin_utils.node_action import Result

main = argument_check(DOCUMENTATION)


class ActionModule(FileAction):
    documentation = DOCUMENTATION

    def act(self, arguments: dict[str, Any]) -> Result:
        if arguments["state"] == "absent":
            return self.write(arguments["path"], None)
        if not arguments["template"]:
            raise AnsibleActionFail("template is required, unless state is absent")
        return self.write(arguments["path"], arguments["template"], arguments["mode"])
