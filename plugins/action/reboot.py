"""Reboot the node if it is still in the given boot, and wait until it reports another.

Unlike ansible.builtin.reboot, this needs no Python on the node that Ansible's modules support.

    reboot_node:
      boot_id: ...
      timeout: 1800
"""

import sys
import time
from contextlib import suppress
from pathlib import Path
from typing import Any

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "lib"))

from ansible.errors import AnsibleActionFail, AnsibleError
from provisioner_plugins import NodeAction


class ActionModule(NodeAction):
    _VALID_ARGS = frozenset({"boot_id", "timeout"})

    def run(self, tmp: None = None, task_vars: dict[str, Any] | None = None) -> dict[str, Any]:
        super().run(tmp, task_vars)
        variables, old, timeout = (
            task_vars or {},
            self._task.args["boot_id"],
            self._task.args["timeout"],
        )
        due = self.call("probe.host.collect", {}, variables)["boot_id"] == old
        if not due or self._task.check_mode:
            return {"changed": due}
        # The connection may go before the answer comes.
        with suppress(AnsibleError):
            if (reply := self.call("actions.boot.restart", {}, variables)).get("failed"):
                return reply
        deadline, seen = time.monotonic() + int(timeout), ""
        while time.monotonic() < deadline:
            time.sleep(2)
            try:
                self._connection.reset()
                if self.call("probe.host.collect", {}, variables).get("boot_id", old) != old:
                    return {"changed": True}
                seen = "it still has the same boot id"
            except AnsibleError as error:
                seen = str(error)
        raise AnsibleActionFail(
            f"the node was not back within reboot_timeout ({timeout} s): {seen}"
        )
