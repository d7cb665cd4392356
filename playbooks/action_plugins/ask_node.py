"""Make the call that the node's variables describe, so that no template is compiled for it."""

import sys
from pathlib import Path
from typing import Any

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "lib"))

from provisioner_plugins import NodeAction


class ActionModule(NodeAction):
    def run(self, tmp: None = None, task_vars: dict[str, Any] | None = None) -> dict[str, Any]:
        super().run(tmp, task_vars)
        variables, resolve = task_vars or {}, self._templar.template
        arguments = dict(resolve(variables["provisioner_arguments"]))
        if "provisioner_network" in variables:
            arguments["network"] = resolve(variables["provisioner_network"])
        return self.call(variables["provisioner_call"], arguments, variables)
