"""The base of the plugins that set keys in a TOML or JSON file that others own.

The file may hold secrets, so it is merged in memory, and the diff shows only our keys.
"""

import base64
from typing import Any

from ansible.errors import AnsibleActionFail

from .merge import MergeError, merge
from .node_action import ChangeAction, Result

from provisioner.remote.files import fetch


class MergeAction(ChangeAction):
    """Its function is given the file's old and new content in place of `settings`."""

    def act(self, arguments: dict[str, Any]) -> Result:
        path, settings = arguments["path"], arguments.pop("settings")
        fetched = self.call(fetch, {"path": path}, self.token)
        if fetched.get("failed"):
            return fetched
        # The only YAML file is our own, and JSON is YAML.
        form = "JSON" if path.endswith((".json", ".yaml")) else "TOML"
        old = fetched["content"]
        try:
            text, changed = merge(base64.b64decode(old or ""), settings, form)
        except MergeError as error:
            raise AnsibleActionFail(f"{path} was left alone: {error}") from None
        new = base64.b64encode(text).decode() if changed else old
        result = self.change(self.function, arguments | {"old": old, "new": new})
        if changed:
            result["diff"] = [f"{path}:", *(f"+ {x}" for x in changed), *result.get("diff", ())]
        return result
