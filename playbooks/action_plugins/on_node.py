"""Call a function of `provisioner.remote` on the node, in one round trip that leaves no file.

on_node:
  call: actions.pins.converge
  arguments: {...}
  network: true    # also pass the proxy and the certificate authority
"""

import sys
from pathlib import Path
from typing import Any

sys.path.append(str(Path(__file__).resolve().parents[1] / "lib"))

from provisioner_plugins import NodeAction


class ActionModule(NodeAction):
    _VALID_ARGS = frozenset({"call", "arguments", "network"})

    def run(self, tmp: None = None, task_vars: dict[str, Any] | None = None) -> dict[str, Any]:
        super().run(tmp, task_vars)
        variables, arguments = task_vars or {}, dict(self._task.args.get("arguments") or {})
        if self._task.args.get("network"):
            # Read here, the password is never a task argument, so no event or log can hold it.
            arguments["network"] = self._templar.template(variables.get("provisioner_network", {}))
        return self.call(self._task.args["call"], arguments, variables)
