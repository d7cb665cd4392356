"""Call a function of `provisioner.remote` on the node, in one round trip that leaves no file.

on_node:
  call: actions.pins.converge
  arguments: {...}
  network: true    # also pass the proxy and the certificate authority
  credentials: true    # and those for Red Hat
  signing_key: true    # the fleet's private key
  mok: true    # the password of an enrollment
"""

import sys
from pathlib import Path
from typing import Any

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "lib"))

from provisioner_plugins import NodeAction

_PRIVATE = ("network", "credentials", "signing_key", "mok")


class ActionModule(NodeAction):
    _VALID_ARGS = frozenset({"call", "arguments", *_PRIVATE})

    def run(self, tmp: None = None, task_vars: dict[str, Any] | None = None) -> dict[str, Any]:
        super().run(tmp, task_vars)
        variables, arguments = task_vars or {}, dict(self._task.args.get("arguments") or {})
        # Read here, a password is never a task argument, so no event or log can hold it.
        for name in _PRIVATE:
            if self._task.args.get(name):
                arguments[name] = self._templar.template(variables.get(f"provisioner_{name}", {}))
        return self.call(self._task.args["call"], arguments, variables)
