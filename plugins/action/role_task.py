"""Write the task that includes a site's role."""

import hashlib
import os
import time
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import yaml
from ansible import constants

from ..modules.role_task import DOCUMENTATION
from ..plugin_utils.declared import argument_check
from ..plugin_utils.node_action import NodeAction, Result

from provisioner.components.site.actions import REBOOT_REFUSED

main = argument_check(DOCUMENTATION)

# Each of the role's tasks may take what is left of the role's time.
_SECONDS_LEFT = "{{ [provisioner_role.deadline - now().timestamp() | int, 1] | max }}"


class ActionModule(NodeAction):
    documentation = DOCUMENTATION

    def act(self, arguments: dict[str, Any]) -> Result:
        group, seconds = arguments["group"], arguments["seconds"]
        variables = self.private_groups([group])[group]
        deadline = int(time.time()) + seconds
        tasks = _written(
            _including_task(variables, arguments["hides_output"], arguments["may_reboot"])
        )
        return {"changed": False, "tasks": tasks, "variables": variables, "deadline": deadline}


def _including_task(names: Iterable[str], hides_output: bool, may_reboot: bool) -> dict[str, Any]:
    """Only a task's own `vars` are kept from other roles, and their names cannot be templated."""
    for_every_task: dict[str, Any] = {"timeout": _SECONDS_LEFT}
    if hides_output:
        for_every_task["no_log"] = True
    if not may_reboot:
        # Ansible's `reboot` fails on an argument that it does not know, before it does anything.
        for_every_task["module_defaults"] = {"ansible.builtin.reboot": {REBOOT_REFUSED: True}}
    return {
        "name": "Include the site's role",
        # Otherwise Ansible takes a role at an absolute path for a part of our collection. Its
        # `reboot` and `pause` would then be ours, and its own plugins would not be loaded.
        "collections": ["ansible.legacy"],
        "ansible.builtin.include_role": {
            "name": "{{ provisioner_plan.changes.run_role.site_role.name }}",
            "apply": for_every_task,
        },
        "vars": {str(name): f"{{{{ provisioner_role.variables['{name}'] }}}}" for name in names},
    }


def _written(task: dict[str, Any]) -> str:
    """The path of a file with this task. Ansible removes its private folder at exit."""
    text = yaml.safe_dump([task])
    # Nodes that get the same file run its role side by side.
    name = hashlib.sha256(text.encode()).hexdigest()
    path = Path(constants.DEFAULT_LOCAL_TMP, f"{name}.yml")
    own_copy = path.with_suffix(f".{os.getpid()}")
    own_copy.write_text(text)
    own_copy.replace(path)
    return str(path)
