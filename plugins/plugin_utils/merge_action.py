"""Set keys in a TOML or JSON file that others own, keeping its comments and order.

The file may hold secrets, so it is merged in memory, and the diff shows only our keys.

    merge_file:
      path: /etc/example.toml
      settings: [{key: [table, name], value: true}]
      writer: actions.runtime.activate    # optional: writes the result, given `arguments`
      arguments: {...}
"""

import base64
import json
import sys
from pathlib import Path
from typing import Any

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "lib"))

from ansible.errors import AnsibleActionFail
from provisioner_merge import MergeError, merge
from provisioner_plugins import NodeAction


class ActionModule(NodeAction):
    _VALID_ARGS = frozenset({"path", "settings", "writer", "arguments"})

    def run(self, tmp: None = None, task_vars: dict[str, Any] | None = None) -> dict[str, Any]:
        super().run(tmp, task_vars)
        variables, options = task_vars or {}, json.loads(json.dumps(self._task.args))
        path = options["path"]
        fetched = self.call("actions.files.fetch", {"path": path}, variables)
        if fetched.get("failed"):
            return fetched
        # The only YAML file is our own, and JSON is YAML.
        form = "JSON" if path.endswith((".json", ".yaml")) else "TOML"
        old = fetched["content"]
        try:
            text, changed = merge(base64.b64decode(old or ""), options["settings"], form)
        except MergeError as error:
            raise AnsibleActionFail(f"{path} was left alone: {error}") from None
        new = base64.b64encode(text).decode() if changed else old
        arguments = {"path": path, "old": old, "new": new, **options.get("arguments", {})}
        result = self.call(options.get("writer", "actions.files.replace"), arguments, variables)
        if self._task.diff and changed:
            result["diff"] = {"prepared": "\n".join([f"{path}:", *(f"+ {x}" for x in changed)])}
        return result
